"""Asks verifiers. One that raises, runs out of time or answers nonsense is inconclusive."""

import asyncio
import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextvars import copy_context
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from hardwon.decisions import checks
from hardwon.decisions.codes import ReasonCode
from hardwon.decisions.deciding import policies
from hardwon.decisions.deciding.quorum import Verdict
from hardwon.decisions.deciding.requests import VerifyRequest
from hardwon.decisions.options import Seat
from hardwon.errors import InvalidInput

Check = Callable[[Any, Any], Any]

TIMED_OUT = Verdict(None, reason="timed out", reason_codes=(ReasonCode.EVIDENCE_TIMEOUT,))


class RequestVerifier(ABC):
    """A verifier that needs the whole request: schema, policy and evidence."""

    @abstractmethod
    def verify(self, request: VerifyRequest) -> Verdict: ...


@dataclass(frozen=True, kw_only=True)
class PolicyVerifier(RequestVerifier):
    """Votes as the task's policy says, for tasks that need no other judge."""

    version: str | None = None
    cost_units: int = 0

    def verify(self, request: VerifyRequest) -> Verdict:
        return policies.check(request.options, request.candidate.output)


@dataclass(frozen=True)
class Verifier:
    """Declares a function's version, which is part of the policy, and what one call of it costs."""

    check: Check
    _: KW_ONLY
    version: str | None = None
    cost_units: int = 1

    def __call__(self, inputs: Any, output: Any) -> Any:
        return self.check(inputs, output)


Verifiers = Mapping[str, Check | RequestVerifier]
Panel = Mapping[str, Any] | Iterable[str]
"""Names, or a map from names to what declares a `version` and `cost_units`: an object or a dict."""


def seats(panel: Panel) -> dict[str, Seat]:
    if isinstance(panel, str) or not isinstance(panel, Iterable):
        raise InvalidInput('verifiers maps names to verifiers, as in {"sums": check_sums}.')
    named = panel if isinstance(panel, Mapping) else dict.fromkeys(panel)
    with checks.validating("Bad verifier"):
        return {checks.name(name, "A verifier's name"): _seat(verifier) for name, verifier in named.items()}


def declared_cost(executor: object) -> int:
    with checks.validating("Bad executor"):
        return Seat(**_declared(executor, "cost_units")).cost_units


def _seat(verifier: object) -> Seat:
    if isinstance(verifier, Mapping):
        return Seat.model_validate(verifier)
    return Seat(**_declared(verifier, *Seat.model_fields))


def _declared(thing: object, *names: str) -> dict[str, Any]:
    """A method of that name, or a mock's attribute, declares nothing."""
    return {name: value for name in names if (value := getattr(thing, name, None)) is not None and not callable(value)}


def require_callable(executor: object, verifiers: Verifiers) -> None:
    if not callable(executor):
        raise InvalidInput("The executor must be a function of one request, or an HttpRuntime.")
    if not isinstance(verifiers, Mapping):
        raise InvalidInput('verifiers maps names to verifiers, as in {"sums": check_sums}.')
    for name, verifier in verifiers.items():
        if not (callable(verifier) or isinstance(verifier, RequestVerifier)):
            raise InvalidInput(f"The verifier {name!r} must be a function of (inputs, output), or an HttpRuntime.")


def as_verdict(answer: object) -> Verdict:
    if isinstance(answer, Verdict):
        return answer
    if isinstance(answer, bool | np.bool_):
        return Verdict(bool(answer))
    # Truthiness is no verdict: the text "no" and an unawaited coroutine are both true.
    raise InvalidInput(f"A verdict is True, False or a Verdict, not a {type(answer).__name__}.")


def awaited(answer: Any) -> Any:
    return asyncio.run(answer) if inspect.iscoroutine(answer) else answer


def ask(verifiers: Verifiers, request: VerifyRequest, timeout_ms: int | None) -> dict[str, Verdict]:
    """The verdicts that came in time. Without a timeout, the verifiers take turns in the caller's thread."""
    if timeout_ms is None:
        return {name: _verdict_of(verifier, request) for name, verifier in verifiers.items()}
    heard: dict[str, Verdict] = {}

    def hear(name: str) -> None:
        heard[name] = _verdict_of(verifiers[name], request)

    # Daemon threads, not a pool: a verifier that hangs must not keep the process from ending.
    threads = [threading.Thread(target=copy_context().run, args=(hear, name), daemon=True) for name in verifiers]
    deadline = time.monotonic() + timeout_ms / 1000
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(heard)


def _verdict_of(verifier: Check | RequestVerifier, request: VerifyRequest) -> Verdict:
    try:
        if isinstance(verifier, RequestVerifier):
            return verifier.verify(request)
        return as_verdict(awaited(verifier(deepcopy(request.inputs), deepcopy(request.candidate.output))))
    except TimeoutError:
        return TIMED_OUT
    except Exception as error:  # noqa: BLE001 - the failure is kept, as the verdict's reason
        return Verdict(None, reason=f"{type(error).__name__}: {error}")
