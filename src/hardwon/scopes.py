"""Scopes: where a lesson holds."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from hardwon.errors import InvalidInput

GENERAL = "general"
MAX_LENGTH = 200

_SCOPE = re.compile(r"([A-Za-z][\w-]*):\s*(\S.*)")
_URL_HOST = re.compile(r"\bhttps?://(?:[^\s/@]{1,200}@)?([\w-]{1,63}(?:\.[\w-]{1,63}){0,8})", re.I)
_BARE_HOST = re.compile(r"(?<![\w@./-])((?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24})(?![\w@(-]|\.\w)", re.I)
_SITE_HOST = re.compile(r"(?:site|https?):(?://)?(?:\*\.|[^\s/@]+@)?([\w-]+(?:\.[\w-]+)*)\.?(?::\d+)?(?:[/?#].*)?")


def parse_scope(text: str) -> str:
    """A scope as it is stored: `kind:name`, or `general`."""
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


def home(scope: str) -> str:
    """Where a scope's new cards go. A site is its host alone, as in the scopes that are taken from URLs.

    `parse_scope` keeps a port or a path, since stores hold cards under such spellings.
    """
    match = _SITE_HOST.fullmatch(scope)
    return site(match[1]) if match else scope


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
    """Adds each scope's home, and `site:example.com` for `site:portal.example.com`."""
    found = dict.fromkeys(scopes)
    for scope in map(home, list(found)):
        found.update(dict.fromkeys([scope, *_parents(scope)]))
    return tuple(found)


def _parents(scope: str) -> list[str]:
    """Up to the name that one owner holds: strangers share `co.uk` and `vercel.app`."""
    host = scope.removeprefix("site:")
    labels = host.split(".")
    if host == scope or len(labels) < 3 or labels[-1].isdigit():
        return []
    owned = _public_suffixes().privatesuffix(host) or host
    return [site(".".join(labels[n:])) for n in range(1, len(labels) - owned.count("."))]


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
