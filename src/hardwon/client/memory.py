"""What a task asks of a store behind a server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hardwon.calls.registry import tool_name
from hardwon.client.transport import Transport
from hardwon.client.wire import RUNS_MEDIA_TYPE, encodings
from hardwon.context import Context
from hardwon.learning.report import Receipt
from hardwon.recall.model import Recall
from hardwon.traces.model import Step, Trace


@dataclass(frozen=True)
class RemoteMemory:
    server: Transport
    recall_error: Callable[..., Recall]
    check: Callable[..., Recall]
    submit: Callable[..., Receipt]

    def is_of(self, context: Context) -> bool:
        return False

    def hint(self, step: Step, scopes: Sequence[str], after: Recall) -> Recall:
        error, reach = step.result or "", _with_its_server(scopes, step)
        return self.recall_error(step.tool, error, arguments=step.arguments, scopes=reach, recall_id=after.id or None)

    def objection(self, step: Step, so_far: Trace, after: Recall) -> Recall:
        run = {"scopes": _with_its_server(so_far.scopes, step), "task": so_far.task, "earlier": so_far.steps}
        return self.check(step.tool, step.arguments, **run, recall_id=after.id or None)

    def capture(self, so_far: Trace, offset: int) -> None:
        content = b"[" + next(encodings(so_far)) + b"]"
        query = {"first_step": offset}
        self.server.send(dict, "POST", "/v1/capture", query=query, content=content, media_type=RUNS_MEDIA_TYPE)


def _with_its_server(scopes: Sequence[str], step: Step) -> Sequence[str]:
    return [*scopes, f"service:{tool_name(step.server)}"] if step.server else scopes
