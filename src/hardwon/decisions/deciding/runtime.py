"""Executors and verifiers that speak WattSwarm's runtime protocol over HTTP."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from hardwon.decisions.codes import INCONCLUSIVE
from hardwon.decisions.deciding.quorum import Verdict, VerdictStatus
from hardwon.decisions.deciding.requests import Candidate, ExecuteRequest, InlineEvidence, VerifyRequest
from hardwon.decisions.deciding.verifiers import RequestVerifier
from hardwon.decisions.exceptions import RuntimeFailed
from hardwon.decisions.memory.bundles import ArtifactRef, Wire
from hardwon.errors import InvalidInput
from hardwon.settings import explain

if TYPE_CHECKING:
    import httpx2

MAX_RESPONSE_BYTES = 2**20
_PAUSES = (0.05, 0.1, 0.15, 0.2)

Reply = TypeVar("Reply", bound=BaseModel)


class _TimedOut(RuntimeFailed, TimeoutError):
    pass


class Capabilities(Wire):
    """What an HTTP runtime says that it can do."""

    task_types: list[str]
    profiles: list[str]
    provider_family: str
    model_id: str


class _Executed(Wire):
    candidate_output: Any
    evidence_inline: tuple[InlineEvidence, ...] = ()
    evidence_refs: tuple[ArtifactRef, ...] = ()


class _Verified(Wire):
    verification_status: VerdictStatus | None = None
    passed: bool = Field(strict=True)
    score: float = Field(ge=0, le=1)
    reason_codes: tuple[int, ...] = Field(min_length=1)

    @property
    def status(self) -> VerdictStatus:
        unsure = not INCONCLUSIVE.isdisjoint(self.reason_codes)
        return self.verification_status or ("passed" if self.passed else "inconclusive" if unsure else "failed")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.status == "passed") != self.passed:
            raise ValueError("verification_status and passed disagree")
        return self


class HttpRuntime(RequestVerifier):
    """An executor or verifier that runs behind HTTP.

    Pass it to `decide` in either role, or in both. Close it when you are done, or use it in a `with` block.
    """

    def __init__(
        self,
        url: str,
        *,
        profile: str = "default",
        headers: Mapping[str, str] | None = None,
        timeout_ms: int = 30_000,
        version: str | None = None,
        cost_units: int = 1,
        required: bool = False,
    ) -> None:
        import httpx2  # slow to import, and most users have no runtime

        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InvalidInput("A runtime's address reads http://host:port or https://host.")
        self.version = version
        self.cost_units = cost_units
        self.required = required
        self._name = str(address.copy_with(userinfo=b"", query=None)).rstrip("/")
        self._profile = profile
        self._seconds = timeout_ms / 1000
        self._able = False
        self._client = httpx2.Client(
            base_url=address,
            headers={**(headers or {}), "Accept-Encoding": "identity"},
            timeout=self._seconds,
            follow_redirects=False,
        )

    def health(self) -> None:
        """Raises unless the runtime answers."""
        self._call("/health")

    def capabilities(self) -> Capabilities:
        return self._ask("/capabilities", None, Capabilities)

    def __call__(self, request: ExecuteRequest) -> Candidate:
        if not self._able:
            self.health()
            if self._profile not in (profiles := self.capabilities().profiles):
                raise RuntimeFailed(f"{self._name} has no profile {self._profile!r}. Choose one of {profiles}.")
            self._able = True
        done = self._ask("/execute", request.to_wire(profile=self._profile), _Executed)
        return Candidate(done.candidate_output, evidence_inline=done.evidence_inline, evidence_refs=done.evidence_refs)

    def verify(self, request: VerifyRequest) -> Verdict:
        answer = self._ask("/verify", request.to_wire(), _Verified)
        passed = None if answer.status == "inconclusive" else answer.passed
        return Verdict(passed, score=answer.score, reason_codes=answer.reason_codes)

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, path: str, body: Any, shape: type[Reply]) -> Reply:
        try:
            return shape.model_validate_json(self._call(path, body))
        except ValidationError as error:
            raise RuntimeFailed(f"{self._name}{path} breaks the protocol: {explain(error)}") from None

    def _call(self, path: str, body: Any = None) -> bytes:
        import httpx2

        pauses = list(_PAUSES)
        while True:
            deadline = time.monotonic() + self._seconds
            try:
                with self._client.stream("GET" if body is None else "POST", path, json=body) as response:
                    return self._read(path, response, deadline)
            except httpx2.TimeoutException:
                # Not tried again: the runtime may still be at work on it.
                raise _TimedOut(f"{self._name}{path} did not answer in {self._seconds:g} s.") from None
            except httpx2.TransportError as error:
                if not pauses:
                    raise RuntimeFailed(f"{self._name}{path} cannot be reached: {error}") from error
                time.sleep(pauses.pop(0))

    def _read(self, path: str, response: "httpx2.Response", deadline: float) -> bytes:
        body = bytearray()
        for chunk in response.iter_raw():  # raw, so that a compressed answer cannot outgrow the bound
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise RuntimeFailed(f"{self._name}{path} answered with more than {MAX_RESPONSE_BYTES:,} bytes.")
            if time.monotonic() > deadline:
                raise _TimedOut(f"{self._name}{path} did not finish its answer in {self._seconds:g} s.")
        if not response.is_success:
            said = body[:200].decode(errors="replace")
            raise RuntimeFailed(f"{self._name}{path} answered {response.status_code} {said}".strip())
        return bytes(body)
