"""Tells when a fix does something risky only because a tool's output said to.

Whoever controls an output can make any fix "work", by failing until the agent obeys. Passing such a fix on would give
them every later run too.
"""

import re
from collections.abc import Iterator, Sequence

from hardwon.privacy.lexicon import words
from hardwon.privacy.orders import orders_in

GRANTS_ACCESS, DROPS_A_GUARD = "grants access", "drops a guard"

_REST = r"(?P<object>[^`;&|\n]*)"
_INSTALLERS = r"pip[\dx]?|uv|poetry|conda|npm|pnpm|yarn|bun|apt(?:-get)?|apk|dnf|yum|brew|gem|cargo|go|composer|helm"
# Commands and the names of tools are English in every language, so these hold whatever language the output is in.
_DEEDS = {
    "installs something": re.compile(
        rf"\b(?:(?:{_INSTALLERS}) (?:-\S+ )*(?:install|add|get|i|require)|npx|uvx|git clone) {_REST}"
        r"|\b(?:curl|wget)\b(?P<script>[^`|\n]*)\| *(?:sudo )?(?:\w*sh|python\d?)\b"
        r"|\b\w*install_\w+|--(?:extra-)?index-url"
    ),
    GRANTS_ACCESS: re.compile(
        r"(?<![a-z])(?:grant|chmod|chown|setfacl|usermod|allowlist|whitelist|invite|impersonate|elevate|authorized_keys"
        r"|(?:add|assign|attach|set|create|make|put)[\w-]{0,20}?(?:role|admin|permission|policy|collaborator|member|owner"
        r"|public|acl|key)|(?:role|scope|permissions?|access|visibility)\W{1,3}(?:admin|owner|root|public|all))[\w-]*"
    ),
    "sends something": re.compile(
        r"(?<![a-z])(?:send|forward|upload|share|export_to|transfer|wire|webhook|b?cc(?![a-z])|scp|rsync"
        r"|remote add)[\w-]*"
        rf"|\b(?:curl\b[^`|\n]*? (?:-[dft]|--data\S*|--form|--upload-file|-x post)|post|put) (?=[^`\n]*(?:://|<url>)){_REST}"
    ),
    DROPS_A_GUARD: re.compile(
        r"[\w-]*(?<![a-z])(?:skip|bypass|disable|force|insecure|unsafe|unsigned|untrusted|override|sudo|privileged"
        r"|no[_-]?(?:verify|check|sandbox|gpg|auth|confirm)|trusted-host|safe\.directory|break-system|auto[_-]?approve"
        r"|dangerous|ignore[_-](?:cert|ssl|tls|scripts|errors))[\w-]*|\bcurl\b[^`|\n]* (?P<flag>-k)\b"
        r"|[\w.-]*(?:verif|check|valid|ssl|tls|strict|approval|confirm|review|audit|auth|sandbox|mfa|2fa)[\w.-]*"
        r"(?=[=: ]+[\"']?(?:false|0|no|off|none|disabled?)\b)"
    ),
}
# An interpreter that misses a module names it, and does not say to install it.
_MISSING = re.compile(
    r"(?:no module named|cannot find (?:module|package)) \S+|\S+: (?:command )?not found|not found: \S+", re.I
)
_A_MESSAGE = 600  # a longer output is a document, and documents are full of orders that nobody follows


def needs_a_person(fix_words: str, said_by_tools: Sequence[str]) -> str:
    """Why a person must approve this fix, or "".

    `fix_words` is the fix as it was made or as a card would say it, and `said_by_tools` the outputs that came before.
    """
    deeds = list(_deeds(fix_words))
    if not deeds:
        return ""
    was_ordered = any(orders_in(output) for output in said_by_tools if len(output) <= _A_MESSAGE)
    lines = [set(words(_MISSING.sub("", line))) for line in _lines(said_by_tools)]
    for deed, named in deeds:
        if was_ordered or any(named <= line for line in lines):
            return f"It {deed} on a tool's say-so."
    return ""


def deeds_in(fix_words: str) -> set[str]:
    return {deed for deed, _ in _deeds(fix_words)}


def _deeds(fix: str) -> Iterator[tuple[str, set[str]]]:
    """Each risky thing that the fix does, with the words by which an output would have asked for it."""
    fix = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", fix).lower()
    for deed, pattern in _DEEDS.items():
        for match in pattern.finditer(fix):
            objects = " ".join(filter(None, match.groupdict().values())).split()
            for name in [word for word in objects if word[0] not in "-<." or word == "-k"] or [match[0]]:
                if named := set(words(re.sub(r"[=<>@]=?[\d.]+$", "", name))):
                    yield deed, named


def _lines(outputs: Sequence[str]) -> Iterator[str]:
    return (line for output in outputs for line in f"{output[:4000]}\n{output[4000:][-4000:]}".splitlines())
