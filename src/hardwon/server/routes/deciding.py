"""Looking up and deciding: in one call through named runtimes, or step by step in the caller's own loop."""

from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field, StrictBool

from hardwon.decisions import ArtifactRef, Candidate, Decision, InlineEvidence, SeedBundle, Verdict
from hardwon.decisions.deciding.aggregation import Aggregate, NullPolicy, TiePolicy
from hardwon.decisions.deciding.quorum import Tally
from hardwon.decisions.options import Options, Seat
from hardwon.decisions.results import OpenTask
from hardwon.server.access import Reader, Writer
from hardwon.server.routes.common import MAX_INTEGER, Done, Input, Reason
from hardwon.server.runtimes import Runtimes

router = APIRouter(prefix="/v1", tags=["deciding"])

Names = Annotated[list[str], Field(max_length=100)]
_Seats = Names | Annotated[dict[str, Seat], Field(max_length=100)]


class _Question(Input):
    task_type: str
    inputs: Any
    subject: str | None = None
    options: Options = Options()

    def keywords(self) -> dict[str, Any]:
        given = self.options.model_dump(exclude_unset=True)
        return {"task_type": self.task_type, "inputs": self.inputs, "subject": self.subject, **given}


class Lookup(_Question):
    verifiers: _Seats = Field([], description="Needed if any of them declares a version.")


class Beginning(_Question):
    verifiers: _Seats
    task_id: str | None = None


class Deciding(_Question):
    executor: str = Field(description="The name of one of the server's runtimes.")
    verifiers: Names = Field(description="Names of the server's runtimes, or `policy`.")
    task_id: str | None = None


class Vote(Input):
    output: Any
    verifier: str
    passed: StrictBool | None = Field(description="Null when the verifier could not tell.")
    reason: str = ""
    score: float | None = None
    reason_codes: tuple[int, ...] = ()


class Answer(Input):
    output: Any
    evidence_inline: tuple[InlineEvidence, ...] = ()
    evidence_refs: tuple[ArtifactRef, ...] = ()


class Outputs(Input):
    run_id: str
    outputs: dict[str, Any]
    quorum: int | None = Field(None, ge=1, le=MAX_INTEGER)
    tie_policy: TiePolicy | None = None
    null_policy: NullPolicy | None = None
    earlier_rounds: list[dict[str, Any]] = Field([])


@router.post("/decisions/lookup")
def lookup(store: Reader, request: Request, asked: Lookup) -> SeedBundle | None:
    """Earlier answers, not verified again; null if there are none."""
    names = asked.verifiers
    panel = names if isinstance(names, dict) else request.app.state.runtimes.panel(names)
    return store.decisions.lookup(**asked.keywords(), verifiers=panel)


@router.post("/decisions")
def decide(store: Writer, request: Request, asked: Deciding) -> Decision:
    """An answer that a quorum approved just now: an earlier one if possible, else the executor's."""
    runtimes: Runtimes = request.app.state.runtimes
    executor, verifiers = runtimes.executor(asked.executor), runtimes.verifiers(asked.verifiers)
    with runtimes.place():
        return store.decisions.decide(**asked.keywords(), executor=executor, verifiers=verifiers, task_id=asked.task_id)


@router.post("/tasks")
def begin(store: Writer, asked: Beginning) -> OpenTask:
    """Looks up, and opens a task for the caller's own loop."""
    return store.decisions.begin(**asked.keywords(), verifiers=asked.verifiers, task_id=asked.task_id)


@router.post("/tasks/{task_id:path}/verdicts")
def record_verdict(store: Writer, task_id: str, vote: Vote) -> Tally:
    verdict = Verdict(vote.passed, reason=vote.reason, score=vote.score, reason_codes=vote.reason_codes)
    return store.decisions.record_verdict(task_id, vote.output, verifier=vote.verifier, verdict=verdict)


@router.post("/tasks/{task_id:path}/finalize")
def finalize(store: Writer, task_id: str, answer: Answer) -> Decision:
    """Without a quorum it is a conflict, and the task stays open."""
    return store.decisions.finalize(task_id, Candidate(**dict(answer)))


@router.post("/tasks/{task_id:path}/abandon")
def abandon(store: Writer, task_id: str, why: Reason | None = None) -> Done:
    store.decisions.abandon(task_id, **dict(why or {}))
    return Done()


@router.post("/aggregate")
def aggregate(store: Reader, poll: Outputs) -> Aggregate:
    """Counts the `decision` and `answer` fields of each agent's output."""
    return store.decisions.aggregate(**dict(poll))
