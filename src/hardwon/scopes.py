"""Scopes: where a lesson holds."""

import re
from collections.abc import Iterable

from hardwon.errors import InvalidInput

GENERAL = "general"
MAX_LENGTH = 200

_SCOPE = re.compile(r"([A-Za-z][\w-]*):\s*(\S.*)")
_URL_HOST = re.compile(r"\bhttps?://(?:[^\s/@]{1,200}@)?([\w-]{1,63}(?:\.[\w-]{1,63}){0,8})", re.I)
_BARE_HOST = re.compile(r"(?<![\w@./-])((?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24})(?![\w@(-]|\.\w)", re.I)
_REGISTRY_LABELS = frozenset({"ac", "co", "com", "edu", "gov", "ne", "net", "or", "org"})


def parse_scope(text: str) -> str:
    """The one spelling of a scope: `kind:name`, or `general`."""
    match = _SCOPE.fullmatch(text.strip()) if isinstance(text, str) and text.strip().isprintable() else None
    if match and len(text) <= MAX_LENGTH:
        kind, name = match[1].lower(), match[2]
        return site(next(iter(hosts_in_urls(name)), name)) if kind == "site" else f"{kind}:{name}"
    if isinstance(text, str) and text.strip().lower() == GENERAL:
        return GENERAL
    raise InvalidInput(
        f"{str(text)[:60]!r} is not a scope. Write kind:name (repo:sympy, site:example.com) or general, "
        f"in at most {MAX_LENGTH} characters."
    )


def parse_scopes(scopes: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(parse_scope, [scopes] if isinstance(scopes, str) else scopes)))


def is_transferable(scope: str) -> bool:
    """Whether a scope's cards compete for any task."""
    return scope == GENERAL or scope.startswith("workflow:")


def site(host: str) -> str:
    return "site:" + host.lower().removeprefix("www.")


def hosts_in_urls(text: str) -> list[str]:
    return list(dict.fromkeys(_URL_HOST.findall(text)))


def hosts_named(text: str) -> list[str]:
    """Hosts in URLs, and bare ones. A file name can pass for a bare host, so learning does not rely on these alone."""
    return list(dict.fromkeys([*hosts_in_urls(text), *_BARE_HOST.findall(text)]))


def with_parents(scopes: Iterable[str]) -> tuple[str, ...]:
    """Adds `site:example.com` for `site:portal.example.com`, but neither `site:com` nor `site:co.uk`."""
    found = dict.fromkeys(scopes)
    for scope in list(found):
        labels = scope.removeprefix("site:").split(".")
        if scope.startswith("site:") and not labels[-1].isdigit():
            shortest = 3 if len(labels) > 2 and labels[-2] in _REGISTRY_LABELS and len(labels[-1]) == 2 else 2
            found.update(dict.fromkeys(site(".".join(labels[n:])) for n in range(1, len(labels) - shortest + 1)))
    return tuple(found)
