"""Finds secrets in a text, by their shape, by their place, and here by the name that they stand under.

Every pattern begins with literal text, which `re` finds quickly, and either is bounded or consumes what it scans, so
the time is linear.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hardwon.privacy.secret_cues import cued_secrets
from hardwon.privacy.secret_forms import placed_secrets
from hardwon.privacy.secret_looks import password_like
from hardwon.privacy.secret_names import FOREIGN_NAMES, REDACTED, Strength, is_secret, scheme_length, strength
from hardwon.privacy.secret_scan import Scan, scan
from hardwon.privacy.secret_shapes import shaped_secrets


class Found(NamedTuple):
    start: int
    end: int
    quote: str = ""
    """What to put around the replacement, so that JSON stays JSON where the secret was a number."""
    doubtful: bool = False
    """It may be a variable's name, which must not be hunted through the rest of the run."""


_JUDGED = 200  # a value is judged by its opening, or text made of nothing but names would be read over and over
_KEYWORDS = (
    *("pass", "pw", "secret", "token", "key", "auth", "credential", "cookie", "sig", "sess", "jwt", "bear", "cv"),
    *("psk", "pepper", "mnemonic", "pin", "otp"),
)
_PLAIN_NAME = re.compile(r"[A-Za-z_]{,19}")  # as most keys of an object are
_ESCAPE = re.compile(r"[nrt]|u[0-9a-f]{4}")
_NAME_END = r"""[\w-]{0,24}+(?=(?:\\{0,7}["'])?\]?[ \t]{0,40}[:=,>]| [^\s-])"""
_NAME_ENDS = {keyword: re.compile(keyword + _NAME_END, re.A) for keyword in _KEYWORDS}
_NAME_BACKWARDS = re.compile(r"(?:(?![nrt]\\)[\w-])*", re.A)
_SEPARATOR = re.compile(
    r"""(?P<close>\\{0,7}["'])?(?:\]?[ \t]{0,40}(?P<sign>=>|:=|:(?!:)|=(?!=))[ \t]{0,40}
    | ,(?:\s|\\n){0,40}\\{0,7}["']value\\{0,7}["']:\ ? | (?P<tag>>) | (?P<space>\ ))""",
    re.X,
)
_OPENING_QUOTE = re.compile(r"""(?:\[\s{0,40}|[bru])?(\\{0,7}["'])""")
_AFTER_A_TEXT = re.compile(r""",\s{0,40}\\{0,7}["']|[}\]](?:[,}\]\s]|\Z)""")
_NEXT_IN_LIST = re.compile(r""",\s{0,40}(\\{0,7}["'])""")
_BARE_VALUE = re.compile(r"""(?:[^\s"'`\\&;,<]|[&;,](?![\w.-]{1,40}=|\s|\Z|["']))++""")
_QUERY_VALUE = re.compile(r"""[^\s"'`\\&#<>)]++""")
_REST_OF_HEADER = re.compile(r"""[^\n\r"'\\]++""")
_CODE = re.compile(
    r"[a-z_][\w.]*+[(\[][\w.,=*()\[\]{-]*+|[A-Z]\w*+(?:\.[\w.]++\(|\(\*|\[[A-Za-z]).*|[A-Za-z_]++\(|[(\[{|>].*"
    r"|(?:self|this|os|process|args|config|settings|request)\..*"
)
# A call, a formatted string, a comment, or a compound name that more code follows.
_EXPRESSION = re.compile(
    r"""[A-Za-z_][A-Za-z_.]{2,60}\([^\n]{0,200}\)(?![\w!@#$%^&*])|f["']|# |(?:key|value)\n"""
    r"|(?=\w{0,60}(?:[a-z][A-Z_]|\.[A-Z]))[A-Za-z_]{1,60}(?:\d?\.[A-Za-z_.]{1,60},|,\n|\)| [|=] )"
)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z_.]*")
_TYPE_NAME = re.compile(r"str|string|bytes|int|bool|Optional|Any|UUID|[\w.]*(?:Types?|Str|String|Bytes|PrivateKey)")
_COOKIE = re.compile(r"[\w.-]+=|[\w%-]{16}")
_AFTER_A_FOREIGN_NAME = (
    r"(?P<more>[_-]\w{1,20})?"
    r"""(?P<close>\\?["'])?(?: ?[:=\uff1a] ?|(?P<verb>[\u662f\u4e3a\u306f] ?| (?:ist|lautet|es|est|é) ))"""
    r"""(?P<open>\\?["'])?(?!\[redacted)(?P<value>[!#-&(-\[\]-~]{2,200}[!#-&*+/-9<-Z^-z])"""
)
_PROSE_FOLLOWS = re.compile(r" [A-Za-z]+\b(?![=:])")


def find_secrets(text: str, *, is_command: bool = False) -> list[Found]:
    if len(text) < 6 or _PLAIN_NAME.fullmatch(text):
        return []
    scanned = scan(text)
    keywords = list(filter(scanned.vocabulary.__contains__, _KEYWORDS))
    has_names = bool(keywords or scanned.foreign_names)
    spans = [*placed_secrets(scanned, has_names=has_names), *cued_secrets(scanned), *shaped_secrets(text)]
    spans += password_like(text, is_command=is_command)
    found = [Found(_after_an_escape(text, start), end) for start, end in spans]
    return [*found, *_by_name(scanned, keywords), *_by_foreign_name(scanned)] if has_names else found


def _after_an_escape(text: str, start: int) -> int:
    """The `n` of a `\\n` looks like the first letter of the word after it."""
    before = text[max(0, start - 9) : start]
    escape = _ESCAPE.match(text, start) if (len(before) - len(before.rstrip("\\"))) % 2 else None
    return escape.end() if escape else start


def _by_foreign_name(scanned: Scan) -> Iterator[Found]:
    text, lowered = scanned.text, scanned.lowered
    for name in scanned.foreign_names:
        for match in re.finditer(re.escape(name) + _AFTER_A_FOREIGN_NAME, lowered):
            trust = "if_token" if match["verb"] or _PROSE_FOLLOWS.match(text, match.end()) else FOREIGN_NAMES[name]
            if is_secret(text[match.start("value") : match.end()], "if_password" if match["more"] else trust):
                yield Found(*match.span("value"), quote=match["close"] if match["close"] and not match["open"] else "")


def _by_name(scanned: Scan, keywords: list[str]) -> Iterator[Found]:
    text, read_to = scanned.text, 0
    for end in sorted({match.end() for word in keywords for match in _NAME_ENDS[word].finditer(scanned.lowered)}):
        separator = _SEPARATOR.match(text, end) if end > read_to else None
        if separator is None or (separator["space"] and "--" not in text[max(0, end - 40) : end]):
            continue
        backwards = _NAME_BACKWARDS.match(text[max(0, end - 80) : end][::-1])
        name = backwards[0][::-1] if backwards else ""
        before = text[max(0, end - len(name) - 1) : end - len(name)]
        for found in _named_values(text, name, before, separator):
            read_to = found.end
            yield found


def _named_values(text: str, name: str, before: str, separator: re.Match[str]) -> Iterator[Found]:
    in_query = before in ("?", "&") and separator["sign"] == "="
    trust = "if_token" if in_query and name.lower() in ("key", "sig", "signature") else strength(name)
    if name == "PWD" and before == ";":  # in a connection string, it is no folder
        trust = "always"
    if trust is None or (name == "PASS" and separator["sign"] == ":" and not separator["close"]):  # a test's verdict
        return
    is_an_option = text.endswith(f" /{name}", 0, separator.start()) and separator[0] == ":"  # as on Windows
    if (before == "/" and not is_an_option) or (separator["space"] and not name.startswith("--")):
        return
    if separator["tag"] and (before != "<" or "</" not in text[separator.end() : separator.end() + 10_000]):
        return
    if name.lower().strip("-") == "token" and (in_query or name in ("--token", "TOKEN")):
        trust = "always"
    if opening := _OPENING_QUOTE.match(text, separator.end()):
        # In `input("Password: ")` and `grep "token="` the quote closes a text, and opens none.
        if (separator["close"] or before not in ("'", '"')) and not _AFTER_A_TEXT.match(text, opening.end()):
            yield from _quoted_values(text, opening, trust)
    elif found := _bare_value(text, name, separator, trust, in_query):
        yield found


def _quoted_values(text: str, opening: re.Match[str], trust: Strength) -> Iterator[Found]:
    is_list = opening[0].startswith("[")
    current: re.Match[str] | None = opening
    while current:
        start, quote = current.end(), current[1]
        # A quote with more backslashes before it belongs to the value. One that never closes ends with its line.
        closing = re.compile(rf"(?<!\\)(?:{re.escape(quote[:-1] * 2)}\\\\)*+({re.escape(quote)})|(\n|\Z)").search(
            text, start, start + 10_000
        )
        end = closing.start(closing.lastindex or 0) if closing else start
        start += scheme_length(text[start:end])
        if is_secret(text[start:end], trust):
            yield Found(start, end)
        current = _NEXT_IN_LIST.match(text, end + len(quote)) if is_list else None


def _bare_value(text: str, name: str, separator: re.Match[str], trust: Strength, in_query: bool) -> Found | None:
    scheme = scheme_length(text[separator.end() : separator.end() + 20])
    start = separator.end() + scheme
    is_cookie = name.lower().endswith("cookie") and separator["sign"] == ":" and not separator["close"]
    pattern = _QUERY_VALUE if in_query else _REST_OF_HEADER if is_cookie else _BARE_VALUE
    match = pattern.match(text, start, start + _JUDGED)
    if match is None or match[0].startswith(REDACTED):
        return None
    value = match[0] if match[0].startswith(("$", "{")) else match[0].rstrip(")]}.:")
    end = start + len(value)
    if not is_secret(value, trust) or ("cookie" in name.lower() and not _COOKIE.match(value)):
        return None
    if separator["close"]:  # in JSON or code, what has no quotes is a number or a variable
        return Found(start, end, separator["close"]) if value.isdigit() else None
    if not (in_query or scheme or is_cookie) and _is_code_or_prose(text, name, separator[0], value, end):
        return None
    whole = pattern.match(text, start) if match.end() == start + _JUDGED else None
    return Found(
        start, whole.end() if whole else end, doubtful=bool(_VARIABLE.fullmatch(value)) and " " in separator[0]
    )


def _is_code_or_prose(text: str, name: str, separator: str, value: str, end: int) -> bool:
    if _EXPRESSION.match(text, end - len(value)) or _CODE.fullmatch(value) or _TYPE_NAME.fullmatch(value):
        return True
    if _VARIABLE.fullmatch(value) and not name.isupper() and not name.startswith("--"):
        is_passed_on = value == name.strip("_") or (strength(value) and ("_" in value or "." in value))
        if is_passed_on or (separator == " = " and "." in value):
            return True
    return separator != "=" and not name.startswith("--") and value.isalpha() and bool(_PROSE_FOLLOWS.match(text, end))
