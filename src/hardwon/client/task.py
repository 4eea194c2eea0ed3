"""A live run whose store is behind a server."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, cast

from hardwon.live.guard import Guard
from hardwon.live.task import Services, Task
from hardwon.recall.model import Recall
from hardwon.recall.service import Recaller
from hardwon.scopes import hosts_in_urls, site
from hardwon.traces.calls import tool_name
from hardwon.traces.echo import without_echoes
from hardwon.traces.failure import FailureDetector
from hardwon.traces.model import Step, Trace


@dataclass(frozen=True)
class _NoStore:
    """Stands where a task has its store's recaller and context, of which a remote task needs only the time."""

    db = None

    @property
    def context(self) -> "_NoStore":
        return self

    def now(self) -> datetime:
        return datetime.now(UTC)


class RemoteTask(Task):
    def __init__(
        self,
        trace: Trace,
        guard: Guard,
        detect_failure: FailureDetector | None,
        *,
        recall: Callable[[], Recall],
        recall_error: Callable[..., Recall],
        submit: Callable[[Trace], object],
    ) -> None:
        self._recall_error = recall_error
        super().__init__(Services(cast(Recaller, _NoStore()), guard, detect_failure, recall, submit), trace)

    def _capture(self, so_far: Trace, offset: int) -> None:
        """The server learns a run's recoveries when the run ends."""

    def _hint(self, step: Step) -> str:
        hosts = hosts_in_urls(without_echoes(self._trace.task))[:3]
        service = [f"service:{tool_name(step.server)}"] if step.server else []
        known: dict[str, Any] = {"scopes": [*self._trace.scopes, *map(site, hosts), *service]}
        known |= {"arguments": step.arguments, "recall_id": self.recall.id or None}
        recall = self._services.guard.call("a hint", lambda: self._recall_error(step.tool, step.result or "", **known))
        if recall is None:
            return ""
        with self._lock:
            self._recall_ids.append(recall.id)
        return recall.prompt
