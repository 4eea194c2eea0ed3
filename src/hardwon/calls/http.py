"""HTTP requests: a method and a route."""

import re
from typing import Any

from hardwon.privacy.lexicon import PEOPLE, is_common, words
from hardwon.privacy.origins import Privacy, has_id_shape, has_name_shape, is_document
from hardwon.scopes import hosts_in_urls
from hardwon.traces.call import Call

_URL = re.compile(
    r"(?:(GET|POST|PUT|PATCH|DELETE|HEAD) +)?(?:https?://[^/\s?#]+|(?=/))([^\s?#]*)(?:\?([^\s#]*))?\S*", re.I
)
_FILE_ROOT = re.compile(r"/(?:Users|etc|home|mnt|opt|private|root|srv|tmp|usr|var|work|workspace)(?:/|$)")
_WRITES = ("post", "put", "patch", "delete")


def is_url(text: str) -> bool:
    return len(text) <= 4000 and bool(_URL.fullmatch(text)) and not _FILE_ROOT.match(text)


def route(url: str, privacy: Privacy) -> str:
    """The path, with `<id>` wherever a segment names one thing among many. Host and query are left out."""
    match = _URL.fullmatch(url)
    segments = [segment for segment in (match[2] if match else "").split("/") if segment][:8]
    pairs = zip(["", *segments], segments, strict=False)
    return "/" + "/".join(segment if _is_fixed(segment, before, privacy) else "<id>" for before, segment in pairs)


def _is_fixed(segment: str, before: str, privacy: Privacy) -> bool:
    if not re.fullmatch(r"[\w.-]{1,40}", segment) or has_id_shape(segment) or privacy.is_personal(segment):
        return False
    if before.lower().removesuffix("s") in PEOPLE:
        return segment in ("me", "search", "list", "export")
    if all(is_common(word) or word.isdigit() or word == "v" for word in words(segment)):
        return True
    in_collection = before.endswith("s") or len(before) == 1  # /teams/x, /u/x
    if in_collection or has_name_shape(segment) or is_document(segment) or privacy.is_named_by_user(segment):
        return False
    return segment.endswith("s") or not privacy.was_given(segment)


def read_http(tool: str, url: str, fields: dict[str, Any], privacy: Privacy) -> Call:
    match = _URL.fullmatch(url)
    assert match
    fields = dict(fields)
    given = str(fields.pop("method", None) or match[1] or "").lower()
    method = given.upper() if given in ("get", "head", *_WRITES) else ""
    path = route(url, privacy)
    query = dict(pair.partition("=")[::2] for pair in (match[3] or "").split("&") if pair)
    writes = given in _WRITES or any(word in _WRITES for word in words(tool))
    shape = f"{method} {path}".strip()
    return Call(
        tool,
        "http",
        shape,
        shape,
        "act" if writes else "look",
        survey="" if writes or query or fields or "<id>" in path else shape,
        names=frozenset(path.lower().split("/")) - {"", "<id>"},
        operands=frozenset(segment for segment in match[2].lower().split("/") if segment),
        code=url,
        fields=query | fields,
        hosts=tuple(hosts_in_urls(url)),
    )
