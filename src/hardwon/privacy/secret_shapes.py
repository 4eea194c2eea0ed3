"""Finds the secrets that their vendors make recognisable, by the rules of gitleaks, which secretscreen ships."""

import math
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from hardwon.privacy.lexicon import shipped

_TOKEN_CHARACTERS = bytes(ord("x" if chr(code).isalnum() or chr(code) in "_-.+/=~" else " ") for code in range(256))
_LONG_WORD = re.compile(b"x" * 15 + b"+")
_RANDOM = re.compile(r"[A-Za-z]\d+[A-Za-z]|\d[A-Za-z]+\d|\d{9}|[A-Za-z\d]{20}")
_CONTEXT, _LONGEST = 60, 2000
# What the rules lack, or know only at one exact length.
_OTHER_PREFIXES = (
    r"sk[-_]|rk_(?:live|test)_|whsec_|xox[a-z]-|xapp-|gsk_|xai-|nvapi-|r8_|tvly-|lsv2_|dckr_pat_|GOCSPX-|ya29\.|SG\."
    r"|A[KS]IA(?=[A-Z\d]{16}\b)|AIza|ATATT|eyJ(?=[\w-]{8,999}\.)"
)
_CAPITAL_PREFIX = re.compile(r"\(([A-Z]{4,}[-_])")
_TOO_BROAD = frozenset({"generic-api-key", "curl-auth-header", "curl-auth-user", "private-key"})  # found by their form
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-\"]|-(?!----)){0,20000}+-----END [A-Z0-9 ]{0,50}-----|(?:[A-Za-z0-9+/=\s]|\\+[nr])*+)"
)


def shaped_secrets(text: str) -> Iterator[tuple[int, int]]:
    # Tokens are long words, and picking those out first is many times faster than trying each rule everywhere.
    for word in _LONG_WORD.finditer(text.encode("ascii", "replace").translate(_TOKEN_CHARACTERS)):
        start, end = word.span()
        if _RANDOM.search(text, start, end):
            prefixed = (match for match in _prefixed().finditer(text, start, end) if _RANDOM.search(match[0]))
            yield from (match.span() for match in prefixed if starts_a_word(text, match.start()))
            yield from _by_rule(text, max(0, start - _CONTEXT), min(end, start + _LONGEST))
    if "-----BEGIN" in text:
        yield from (match.span() for match in _PRIVATE_KEY.finditer(text))


def starts_a_word(text: str, position: int) -> bool:
    """After a letter or digit only if that ends an escape, such as `\\n` or `%20`."""
    before = text[max(0, position - 3) : position]
    return not (before[-1:].isascii() and before[-1:].isalnum()) or before[-2:-1] == "\\" or before[:1] == "%"


def _by_rule(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    lowered = text[start:end].lower()
    for rule in (rule for keyword, rules in _rules().items() if keyword in lowered for rule in rules):
        for match in _compiled(rule["regex"]).finditer(text, start, end):
            group = rule.get("secretGroup", 1 if match.re.groups and match[1] else 0)
            if _entropy(match[group]) >= rule.get("entropy", 0) and any(map(str.isdigit, match[group])):
                yield match.span(group)


def _entropy(text: str) -> float:
    return -sum(count / len(text) * math.log2(count / len(text)) for count in Counter(text).values())


@cache
def _rules() -> dict[str, list[dict[str, Any]]]:
    """By keyword. A rule is compiled only when a text holds one of its keywords."""
    by_keyword = defaultdict(list)
    for rule in tomllib.loads(shipped("secretscreen", "gitleaks.toml"))["rules"]:
        for keyword in () if "path" in rule or rule["id"] in _TOO_BROAD else rule["keywords"]:
            by_keyword[keyword].append(rule)
    return by_keyword


@cache
def _prefixed() -> re.Pattern[str]:
    """A vendor's prefix before anything random, so that a token goes even when it was cut short."""
    known = {word for word in _rules() if word[-1] in "_-" and word not in ("test_", "live_", "api-", "ext_", "sc_")}
    # Keywords are in lower case, so a prefix in capitals is read from the rule itself.
    known |= {word for rules in _rules().values() for rule in rules for word in _CAPITAL_PREFIX.findall(rule["regex"])}
    return re.compile(
        rf"(?:{'|'.join(map(re.escape, sorted(known)))}|{_OTHER_PREFIXES})[\w-]{{10,}}(?:\.[\w-]{{8,}})*", re.A
    )


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """From Go's dialect, which allows a flag anywhere."""
    plain = pattern.replace("(?i)", "").replace(r"\z", r"\Z").replace("[:alnum:]", "a-zA-Z0-9")
    return re.compile(plain.removeprefix(r"[\w.-]{0,50}?"), re.A | (re.I if "(?i)" in pattern else 0))
