"""What was decided: its records, settlement, reputation, metrics, and the knowledge export."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query
from pydantic import AwareDatetime, BaseModel, Field

from hardwon.decisions import Decision
from hardwon.decisions.checks import MAX_NAME_LENGTH
from hardwon.decisions.exchange.importing import ImportReport
from hardwon.decisions.governance.signing import SignedFeedback
from hardwon.decisions.memory.metrics import Metrics
from hardwon.decisions.results import BlacklistEntry, DecisionStatus, Reputation, TaskDetail, TaskRecord, TaskType
from hardwon.decisions.rows import LookupRecord, Settlement, TaskState
from hardwon.server.access import Admin, Reader, Writer
from hardwon.server.routes.common import MAX_INTEGER, Input, Page, Paging, Reason

router = APIRouter(tags=["decisions"])


class Revoking(Reason):
    blacklist: bool = False
    blacklist_ttl_ms: int | None = None


class Selection(Input):
    """Exactly one of the two."""

    task_type: str | None = Field(None, max_length=MAX_NAME_LENGTH)
    task_id: str | None = Field(None, max_length=MAX_NAME_LENGTH)


class Exported(BaseModel):
    ok: Literal[True] = True
    knowledge: dict[str, Any]


@router.get("/v1/decisions")
def list_decisions(
    store: Reader,
    paging: Paging,
    task_type: str | None = None,
    subject: str | None = None,
    status: DecisionStatus | None = None,
) -> Page[Decision]:
    return paging.of(store.decisions.list, task_type=task_type, subject=subject, status=status)


@router.get("/v1/decisions/{task_id:path}")
def get_decision(store: Reader, task_id: str) -> Decision:
    return store.decisions.get(task_id)


@router.post("/v1/decisions/{task_id:path}/revoke")
def revoke_decision(store: Admin, task_id: str, how: Revoking | None = None) -> Decision:
    return store.decisions.revoke(task_id, **dict(how or {}))


@router.get("/v1/tasks")
def list_tasks(
    store: Reader, paging: Paging, task_type: str | None = None, state: TaskState | None = None
) -> Page[TaskRecord]:
    return paging.of(store.decisions.tasks, task_type=task_type, state=state)


@router.get("/v1/tasks/{task_id:path}")
def get_task(store: Reader, task_id: str) -> TaskDetail:
    """One task's latency, cost, verdicts and settlement."""
    return store.decisions.task(task_id)


@router.get("/v1/task-types")
def list_task_types(store: Reader, paging: Paging) -> Page[TaskType]:
    return paging.of(store.decisions.task_types)


@router.get("/v1/lookups")
def list_lookups(
    store: Reader, paging: Paging, task_type: str | None = None, task_id: str | None = None
) -> Page[LookupRecord]:
    return paging.of(store.decisions.lookups, task_type=task_type, task_id=task_id)


@router.get("/v1/blacklist")
def list_blacklist(
    store: Reader, paging: Paging, task_type: str | None = None, include_cleared: bool = False
) -> Page[BlacklistEntry]:
    return paging.of(store.decisions.blacklist.list, task_type=task_type, include_cleared=include_cleared)


@router.post("/v1/blacklist/{entry_id}/clear")
def clear_blacklist_entry(store: Admin, entry_id: str) -> list[BlacklistEntry]:
    return list(store.decisions.blacklist.clear(entry_id))


@router.post("/v1/settlements")
def settle(store: Writer, feedback: SignedFeedback) -> Settlement:
    """Settles a decision on its authority's signed word. A repeat changes nothing."""
    return store.decisions.report_feedback(feedback)


@router.get("/v1/reputation")
def list_reputation(store: Reader, paging: Paging, verifier: str | None = None) -> Page[Reputation]:
    return paging.of(store.decisions.reputation, verifier=verifier)


@router.get("/v1/metrics")
def get_metrics(
    store: Reader, task_type: str | None = None, since: AwareDatetime | None = None, until: AwareDatetime | None = None
) -> Metrics:
    return store.decisions.metrics(task_type, since=since, until=until)


@router.get("/v1/metrics/windows")
def list_metrics_by_window(
    store: Reader,
    paging: Paging,
    task_type: str | None = None,
    every_seconds: Annotated[int, Query(ge=1, le=MAX_INTEGER)] = 86_400,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> Page[Metrics]:
    every = timedelta(seconds=every_seconds)
    return paging.cut(store.decisions.metrics_by_window(task_type, every=every, since=since, until=until))


@router.post("/api/knowledge/export")
def export_knowledge(store: Reader, which: Selection | None = None) -> Exported:
    """`knowledge` is what `hardwon knowledge export` writes."""
    return Exported(knowledge=store.decisions.export_knowledge(**dict(which or {})))


@router.post("/v1/knowledge/import")
def import_knowledge(store: Admin, document: Annotated[dict[str, Any], Body()]) -> ImportReport:
    return store.decisions.import_knowledge(document)
