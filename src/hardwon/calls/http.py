"""HTTP requests: a method and a route."""

import re
from typing import Any

from hardwon.calls import symptoms
from hardwon.calls.fix import Difference, Fix
from hardwon.calls.language import Failure, Origin, Reading
from hardwon.calls.plain import Plain, without
from hardwon.calls.signature import ErrorSignature
from hardwon.calls.tools import is_file_tool
from hardwon.privacy.lexicon import PEOPLE, is_common, words
from hardwon.privacy.origins import Privacy, has_id_shape, has_name_shape, is_document
from hardwon.scopes import hosts_in_urls
from hardwon.traces.call import Call
from hardwon.traces.model import Step

_URL = re.compile(
    r"(?:(GET|POST|PUT|PATCH|DELETE|HEAD) +)?(?:https?://[^/\s?#]+|(?=/))([^\s?#]*)(?:\?([^\s#]*))?\S*", re.I
)
_FILE_ROOT = re.compile(r"/(?:Users|etc|home|mnt|opt|private|root|srv|tmp|usr|var|work|workspace)(?:/|$)")
_URL_KEYS = frozenset({"endpoint", "path", "route", "uri", "url"})
_WRITES = ("post", "put", "patch", "delete")


def is_url(text: str) -> bool:
    return len(text) <= 4000 and bool(_URL.fullmatch(text)) and not _FILE_ROOT.match(text)


def route(url: str, privacy: Privacy, *, trusted: bool = False) -> str:
    """The path, with `<id>` wherever a segment names one thing among many. Host and query are left out."""
    match = _URL.fullmatch(url)
    segments = [segment for segment in (match[2] if match else "").split("/") if segment][:8]
    pairs = zip(["", *segments], segments, strict=False)
    return "/" + "/".join(s if _is_fixed(s, before, privacy, trusted=trusted) else "<id>" for before, s in pairs)


def _is_fixed(segment: str, before: str, privacy: Privacy, *, trusted: bool) -> bool:
    if not re.fullmatch(r"[\w.-]{1,40}", segment) or has_id_shape(segment) or privacy.is_personal(segment):
        return False
    if before.lower().removesuffix("s") in PEOPLE:
        return segment in ("me", "search", "list", "export")
    if trusted or all(is_common(word) or word.isdigit() or word == "v" for word in words(segment)):
        return True
    in_collection = before.endswith("s") or len(before) == 1  # /teams/x, /u/x
    if in_collection or has_name_shape(segment) or is_document(segment) or privacy.is_users_word(segment):
        return False
    return segment.endswith("s") or not privacy.was_given(segment)


def same_resource(one: str, other: str) -> bool:
    """Whether two routes end alike, as `/v1/export` and `/v2/exports/<id>` do, or one goes on from the other."""
    ours, theirs = ([part.rstrip("s") for part in path.split("/")[1:] if part != "<id>"] for path in (one, other))
    return one == other or bool(ours and theirs and (ours[-1] == theirs[-1] or ours == theirs[: len(ours)]))


class Http(Plain):
    name = "http"
    shows_call = True

    def read(self, tool: str, step: Step, reading: Reading) -> Call | None:
        for key, value in step.arguments.items():
            is_address = key in _URL_KEYS and isinstance(value, str) and is_url(value)
            if is_address and ("://" in value or not is_file_tool(tool)):
                return _read(tool, value, without(step.arguments, key), reading.privacy)
        return None

    def same_aim(self, failed: Failure[Call], later: Call) -> bool:
        """A read is no fix for a write. Another way to write is one only where the method was refused."""
        (method, _, path), (other_method, _, other_path) = (c.action.rpartition(" ") for c in (failed.call, later))
        same_method = method == other_method or failed.names("405") or failed.names("method")
        return failed.call.effect == later.effect and same_method and same_resource(path, other_path)

    def difference(self, failed: Failure[Call], later: Call, origin: Origin) -> Difference | None:
        if later.action != failed.call.action:
            fix = Fix(kind="call", key=f"call:{later.action}", call=later.shape, action=later.action)
            is_named = symptoms.is_gone(failed.error.line) or later.action.rpartition(" ")[2] in failed.output[:1000]
            return Difference(fix, is_named, blames=failed.call.forms[0])
        changed = super().difference(failed, later, origin)
        return changed or (None if later.operands == failed.call.operands else Difference(None))

    def place(self, call: Call, error: ErrorSignature) -> str:
        return call.action

    def prepares(self, call: Call, failed: Failure[Call]) -> bool:
        return call.effect == "act" and call.action != failed.call.action

    def as_step(self, call: Call, failed: Call, reading: Reading) -> str:
        return call.shape


def _read(tool: str, url: str, fields: dict[str, Any], privacy: Privacy) -> Call:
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
        forms=(f"{tool} {shape}",),
    )
