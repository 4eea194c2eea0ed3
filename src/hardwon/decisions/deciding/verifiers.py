"""Asks verifiers. One that raises, runs out of time or answers nonsense is inconclusive."""

import asyncio
import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import copy_context
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from hardwon.decisions import checks
from hardwon.decisions.codes import ReasonCode
from hardwon.decisions.deciding import policies
from hardwon.decisions.deciding.quorum import Verdict
from hardwon.decisions.deciding.requests import VerifyRequest
from hardwon.decisions.options import Seat
from hardwon.decisions.output_models import typed
from hardwon.errors import InvalidInput

Check = Callable[[Any, Any], Any]

TIMED_OUT = Verdict(None, reason="timed out", reason_codes=(ReasonCode.EVIDENCE_TIMEOUT,))
NOT_AWAITED = Verdict(None, reason="the others had settled it")


class RequestVerifier(ABC):
    """A verifier that needs the whole request: schema, policy and evidence."""

    @abstractmethod
    def verify(self, request: VerifyRequest) -> Verdict: ...


@dataclass(frozen=True, kw_only=True)
class PolicyVerifier(RequestVerifier):
    """Votes as the task's policy says, for tasks that need no other judge."""

    version: str | None = None
    cost_units: int = 0
    required: bool = False

    def verify(self, request: VerifyRequest) -> Verdict:
        return policies.check(request.options, request.candidate.output)


@dataclass(frozen=True)
class Verifier:
    """Declares a function's version, which is part of the policy, what a call costs, and whether it must pass."""

    check: Check
    _: KW_ONLY
    version: str | None = None
    cost_units: int = 1
    required: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.required, bool):
            raise InvalidInput(f"A verifier's `required` is True or False, not {self.required!r}.")

    def __call__(self, inputs: Any, output: Any) -> Any:
        return self.check(inputs, output)


Verifiers = Mapping[str, Check | RequestVerifier]
Panel = Mapping[str, Any] | Iterable[str]
"""Names, or a map from names to what declares a `version`, `cost_units` and `required`: an object or a dict."""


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
    # A verifier's own class may use this common name for something else, such as a list of fields.
    return Seat(**_declared(verifier, "version", "cost_units"), required=getattr(verifier, "required", None) is True)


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


@dataclass(frozen=True)
class Deadlines:
    """How long verifiers are waited for."""

    seconds: float
    silence: Verdict
    """Stands for one that has not answered by then."""
    is_settled: Callable[[Mapping[str, Verdict]], bool]
    grace: Callable[[float], float]
    """Given the seconds that it took to settle the outcome, how many more the rest get."""


def ask(verifiers: Verifiers, request: VerifyRequest, patience: Deadlines | None) -> dict[str, Verdict]:
    """Without `patience`, the verifiers take turns in the caller's thread."""
    if patience is None:
        return {name: _verdict_of(verifier, request) for name, verifier in verifiers.items()}
    answers: SimpleQueue[tuple[str, Verdict]] = SimpleQueue()

    def hear(name: str) -> None:
        answers.put((name, _verdict_of(verifiers[name], request)))

    # Daemon threads, not a pool: a verifier that hangs must not keep the process from ending.
    for name in verifiers:
        threading.Thread(target=copy_context().run, args=(hear, name), daemon=True).start()
    return _collect(answers, list(verifiers), patience)


def _collect(answers: SimpleQueue[tuple[str, Verdict]], names: list[str], patience: Deadlines) -> dict[str, Verdict]:
    heard: dict[str, Verdict] = {}
    start, limit = time.monotonic(), patience.seconds
    with suppress(Empty):
        while len(heard) < len(names):
            name, verdict = answers.get(timeout=max(0, start + limit - time.monotonic()))
            heard[name] = verdict
            if patience.is_settled(heard):
                taken = time.monotonic() - start
                limit = min(limit, taken + patience.grace(taken))
    silence = patience.silence if limit == patience.seconds else NOT_AWAITED
    return {name: heard.get(name, silence) for name in names}


def _verdict_of(verifier: Check | RequestVerifier, request: VerifyRequest) -> Verdict:
    try:
        if isinstance(verifier, RequestVerifier):
            return verifier.verify(request)
        output = typed(request.output_model, deepcopy(request.candidate.output))
        return as_verdict(awaited(verifier(deepcopy(request.inputs), output)))
    except TimeoutError:
        return TIMED_OUT
    except Exception as error:  # noqa: BLE001 - the failure is kept, as the verdict's reason
        return Verdict(None, reason=f"{type(error).__name__}: {error}")
