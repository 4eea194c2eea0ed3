"""Reaches central over HTTP."""

from typing import TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from hardwon.db import exits
from hardwon.errors import InvalidInput
from hardwon.fleet.protocol import (
    PULL_PATH,
    PUSH_PATH,
    PullAnswer,
    PullRequest,
    PushAnswer,
    PushRequest,
    SyncError,
    encode,
)
from hardwon.fleet.sidecar import TooLarge
from hardwon.tuning import Tuning

Answer = TypeVar("Answer", bound=BaseModel)

_TIMEOUT = httpx2.Timeout(120, connect=5)
_WAYS_OUT = {
    401: "Check central_token: it may be mistyped, revoked, or of another server.",
    403: "A sidecar needs a token with the write role.",
    404: "Is central_url the address of `hardwon serve`?",
}


class HttpCentral:
    def __init__(self, settings: Tuning) -> None:
        if not (settings.central_url and settings.central_token):
            raise InvalidInput("There is no central to sync with. Set HARDWON_CENTRAL_URL and HARDWON_CENTRAL_TOKEN.")
        self._address = settings.central_url.rstrip("/")
        self._name = f"Central ({self._address})"
        token = settings.central_token.get_secret_value().strip()  # a secret made from a file ends in a newline
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._client = httpx2.Client(headers=headers, timeout=_TIMEOUT, follow_redirects=False)

    def pull(self, request: PullRequest) -> PullAnswer:
        return self._ask(PULL_PATH, request, PullAnswer)

    def push(self, request: PushRequest) -> PushAnswer:
        return self._ask(PUSH_PATH, request, PushAnswer)

    def close(self) -> None:
        self._client.close()

    def _ask(self, path: str, request: BaseModel, shape: type[Answer]) -> Answer:
        content = encode(request)
        try:
            with exits.allowed():
                response = self._client.post(self._address + path, content=content)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise SyncError(f"{self._name} cannot be reached: {str(error) or type(error).__name__}") from error
        if not response.is_success:
            status = response.status_code
            message = f"{self._name} answered {status}: {_complaint(response)} {_WAYS_OUT.get(status, '')}"
            raise (TooLarge if status == 413 else SyncError)(message.strip())
        try:
            return shape.model_validate(response.json())
        except (ValidationError, ValueError):
            raise SyncError(f"{self._name} does not speak this version's sync. {_WAYS_OUT[404]}") from None


def _complaint(response: httpx2.Response) -> str:
    try:
        return str(response.json()["error"])[:500]
    except (ValueError, LookupError, TypeError):
        return " ".join(response.text[:200].split())
