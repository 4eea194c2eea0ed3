"""Recall and feedback."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field, StrictBool

from hardwon.budgets import ERROR_TOKENS, MOST_CARDS, TASK_TOKENS
from hardwon.ingest.failure import make_step
from hardwon.recall.model import Feedback, Recall
from hardwon.recall.wordings import embed_ahead
from hardwon.server.access import Reader, Writer
from hardwon.server.pacing import batched, paced
from hardwon.server.routes.common import MAX_PAGE, Input, Scopes
from hardwon.store import context_of

router = APIRouter(prefix="/v1", tags=["recall"])

Budget = Annotated[int, Field(ge=0, le=1_000_000)]


class TaskQuestion(Input):
    task: str
    scopes: Scopes = Field([])
    k: int = Field(MOST_CARDS, ge=1, le=MAX_PAGE)
    budget_tokens: Budget = TASK_TOKENS
    all_scopes: bool = False
    record: bool = Field(True, description="False only looks: the answer has no id, and is never withheld.")


class ErrorQuestion(Input):
    tool: str
    error: Any
    arguments: Any = None
    scopes: Scopes = Field([])
    budget_tokens: Budget = ERROR_TOKENS
    recall_id: str | None = Field(None, description="The task's, so that a held-out task gets no hint either.")
    record: bool = True


class EarlierCall(Input):
    tool: str
    arguments: Any = None
    result: str = Field("", description="It is searched for the new call's values. An excerpt will do.")
    failed: bool = False
    interrupted: bool = Field(False, description="It was stopped before it ran.")


class CallQuestion(Input):
    tool: str
    arguments: Any = None
    scopes: Scopes = Field([])
    task: str = Field("", description="All that the user has said.")
    earlier: list[EarlierCall] = Field([], description="The run's calls so far.")
    recall_id: str | None = Field(None, description="The task's, so that a held-out task is not stopped either.")
    record: bool = True


class Ending(Input):
    recall_id: str
    success: StrictBool


@router.post("/recall")
async def recall(request: Request, store: Reader, question: TaskQuestion) -> Recall:
    """The cards for a task, as a prompt."""
    answer = partial(store.recall, **dict(question))
    if request.app.state.batches:
        return await batched(store.tenant, partial(embed_ahead, context_of(store), question.task), answer)
    return await paced(store.tenant, answer)


@router.post("/recall-error")
async def recall_error(store: Reader, question: ErrorQuestion) -> Recall:
    """What is known about a tool's error."""
    return await paced(store.tenant, lambda: store.recall_error(**dict(question)))


@router.post("/check")
async def check(store: Reader, question: CallQuestion) -> Recall:
    """The cards that object to a call before it runs. The prompt is empty unless one does."""
    asked: dict[str, Any] = dict(question) | {"earlier": (make_step(**dict(call)) for call in question.earlier)}
    return await paced(store.tenant, lambda: store.check(**asked))


@router.post("/feedback")
def feedback(store: Writer, ending: Ending) -> Feedback:
    """Scores the cards that a recall showed. A repeat changes nothing."""
    return store.feedback(ending.recall_id, success=ending.success)
