"""Sends calls, tries them again when that is safe, and raises what the server raised."""

import random
import uuid
from collections.abc import Mapping
from functools import cache
from time import sleep
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from hardwon import __version__, errors
from hardwon.db import exits
from hardwon.db.waits import waiting
from hardwon.decisions import exceptions as decision_errors
from hardwon.errors import Conflict, HardwonError, InvalidInput, NotFound, StorageError
from hardwon.traces.values import as_dict, parsed

T = TypeVar("T")

_PAGE = 1000
_LONGEST_PAUSE = 10


class AccessDenied(HardwonError):
    """The token is unknown or revoked, or its role is too weak."""


class ServerUnavailable(StorageError):
    """The server cannot be reached, is failing, or has a full queue."""


class TooLarge(InvalidInput):
    """The request is over the server's limit."""


_BY_NAME = {
    name: kind
    for module in (errors, decision_errors)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, HardwonError)
}
_BY_STATUS = {400: InvalidInput, 401: AccessDenied, 403: AccessDenied, 404: NotFound, 409: Conflict, 413: TooLarge}


class Transport:
    def __init__(self, url: str, token: str, *, timeout: float, retries: int, http: httpx2.Client | None) -> None:
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
            raise InvalidInput("A server's address reads http://host:port or https://host, with no password or query.")
        token = token.strip()  # one that was read from a file ends in a newline
        if not (token and token.isascii() and token.isprintable()):
            raise InvalidInput("Pass `token`, or set HARDWON_TOKEN. `hardwon tokens create` makes one.")
        self._url, self._retries = str(address).rstrip("/"), retries
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": f"hardwon/{__version__}"}
        self._owns_http = http is None
        self._http = http or httpx2.Client(timeout=httpx2.Timeout(timeout, connect=min(timeout, 5)))

    def get(self, shape: type[T], path: str, /, **query: Any) -> T:
        return self.send(shape, "GET", path, query=query)

    def ask(self, shape: type[T], path: str, /, **body: Any) -> T:
        """A POST that can be repeated as it is."""
        return self.send(shape, "POST", path, content=_as_json(body))

    def write(self, shape: type[T], path: str, method: str = "POST", /, **body: Any) -> T:
        return self.send(shape, method, path, content=_as_json(body), once=True)

    def listing(self, shape: type[T], path: str, limit: int | None, offset: int, /, **query: Any) -> list[T]:
        items: list[Any] = []
        following: int | None = offset
        while following is not None and (limit is None or len(items) < limit):
            size = _PAGE if limit is None else min(_PAGE, limit - len(items))
            page = self.get(dict[str, Any], path, **query, limit=size, offset=following)
            items, following = items + page["items"], page["next_offset"]
        return [_adapter(shape).validate_python(item) for item in items]  # type: ignore[arg-type]

    def send(
        self,
        shape: type[T],
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        content: bytes | None = None,
        media_type: str = "application/json",
        once: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> T:
        key = {"Idempotency-Key": uuid.uuid4().hex} if once else {}
        headers = {**self._headers, "Content-Type": media_type, **key, **(headers or {})}
        given = {name: value for name, value in (query or {}).items() if value is not None}
        request = self._http.build_request(method, self._url + path, params=given, content=content, headers=headers)
        with exits.allowed(), waiting():
            response = self._persist(request)
        if not response.is_success:
            raise self._error(response)
        try:
            answer: T = _adapter(shape).validate_json(response.content)  # type: ignore[arg-type]
        except ValidationError:
            raise ServerUnavailable(f"{self._url} does not answer as a hardwon server. Check the address.") from None
        return answer

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def _persist(self, request: httpx2.Request) -> httpx2.Response:
        if self._http.is_closed:
            raise StorageError(f"The client of {self._url} is closed.")
        attempt = 0
        while True:
            is_last, asked = attempt >= self._retries, ""
            try:
                response = self._http.send(request, follow_redirects=False)
            except httpx2.RequestError as error:
                if is_last:
                    raise ServerUnavailable(f"{self._url} cannot be reached: {error!r}") from error
            else:
                if is_last or not _may_pass(response):
                    return response
                asked = response.headers.get("retry-after", "")
            pause = int(asked) if asked.isdecimal() else 0.2 * 2**attempt
            sleep(min(pause, _LONGEST_PAUSE) * random.uniform(1, 1.5))
            attempt += 1

    def _error(self, response: httpx2.Response) -> HardwonError:
        status, said = response.status_code, as_dict(parsed(response.text)).get("error")
        kind = _BY_NAME.get(response.headers.get("hardwon-error", "")) or _BY_STATUS.get(status, ServerUnavailable)
        return kind(said if isinstance(said, str) else f"{self._url} answered {status} {response.reason_phrase}.")


def segment(id: str) -> str:
    """An id as part of a path. Dots are escaped too, since `..` would climb out of it."""
    if not isinstance(id, str) or not id:
        raise InvalidInput(f"An id is a text that is not empty, not {id!r}.")
    return quote(id, safe="", errors="replace").replace(".", "%2E")


def _may_pass(response: httpx2.Response) -> bool:
    """The server says so itself; a proxy in front of it may not."""
    from_a_proxy = response.status_code in (429, 502, 503, 504) and "hardwon-error" not in response.headers
    return response.is_error and (from_a_proxy or "retry-after" in response.headers)


def _as_json(body: Mapping[str, Any]) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError as error:
        raise InvalidInput(f"The call's arguments are not JSON: {error}") from None


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
