"""`client.decisions`. The calls are those of `store.decisions`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, cast

from hardwon.client.transport import Transport, segment
from hardwon.decisions import Decision, SeedBundle, Verdict, checks
from hardwon.decisions.deciding.quorum import Tally
from hardwon.decisions.deciding.requests import as_candidate
from hardwon.decisions.deciding.verifiers import Panel, as_verdict, seats
from hardwon.decisions.governance.signing import SignedFeedback
from hardwon.decisions.hashing import as_json
from hardwon.decisions.memory.metrics import Metrics
from hardwon.decisions.options import parse_options
from hardwon.decisions.output_models import model_in
from hardwon.decisions.results import DecisionStatus, OpenTask, Reputation
from hardwon.decisions.rows import Settlement
from hardwon.errors import InvalidInput
from hardwon.ids import new_id

_BUNDLE_OR_NONE = cast("type[SeedBundle]", SeedBundle | None)


class Decisions:
    def __init__(self, server: Transport) -> None:
        self._server = server

    def decide(
        self,
        task_type: str,
        inputs: Any,
        *,
        executor: str,
        verifiers: Iterable[str],
        task_id: str | None = None,
        subject: str | None = None,
        **options: Any,
    ) -> Decision:
        """The executor and the verifiers are the names of the server's runtimes. For functions, use `begin`."""
        if not isinstance(executor, str) or isinstance(verifiers, str | Mapping):
            raise InvalidInput(
                "Name the server's runtimes, as in executor='solver', verifiers=['judge']. "
                "To run functions of your own, call begin, record_verdict and finalize."
            )
        who = {"executor": executor, "verifiers": [*verifiers], "task_id": new_id() if task_id is None else task_id}
        question = _question(task_type, inputs, subject, options)
        return self._server.write(Decision, "/v1/decisions", **question, **who).typed(model_in(options))

    def lookup(
        self, task_type: str, inputs: Any, *, subject: str | None = None, verifiers: Panel = (), **options: Any
    ) -> SeedBundle | None:
        question, seated = _question(task_type, inputs, subject, options), seats(verifiers)
        panel = seated if isinstance(verifiers, Mapping) else [*seated]  # bare names may be the server's runtimes
        return self._server.ask(_BUNDLE_OR_NONE, "/v1/decisions/lookup", **question, verifiers=panel)

    def begin(
        self,
        task_type: str,
        inputs: Any,
        *,
        verifiers: Panel,
        task_id: str | None = None,
        subject: str | None = None,
        **options: Any,
    ) -> OpenTask:
        question = _question(task_type, inputs, subject, options)
        task = self._server.write(OpenTask, "/v1/tasks", **question, verifiers=seats(verifiers), task_id=task_id)
        return task.typed(model_in(options))

    def record_verdict(self, task_id: str, output: Any, *, verifier: str, verdict: bool | Verdict) -> Tally:
        vote = {"output": as_candidate(output).output, "verifier": verifier, **vars(as_verdict(verdict))}
        return self._server.write(Tally, f"/v1/tasks/{segment(task_id)}/verdicts", **vote)

    def finalize(self, task_id: str, output: Any) -> Decision:
        return self._server.write(Decision, f"/v1/tasks/{segment(task_id)}/finalize", **vars(as_candidate(output)))

    def abandon(self, task_id: str, *, reason: str = "") -> None:
        self._server.write(dict, f"/v1/tasks/{segment(task_id)}/abandon", reason=reason)

    def get(self, task_id: str) -> Decision:
        return self._server.get(Decision, f"/v1/decisions/{segment(task_id)}")

    def list(
        self,
        *,
        task_type: str | None = None,
        subject: str | None = None,
        status: DecisionStatus | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> Sequence[Decision]:
        filters = {"task_type": task_type, "subject": subject, "status": status}
        return self._server.listing(Decision, "/v1/decisions", limit, offset, **filters)

    def revoke(
        self, task_id: str, *, reason: str = "", blacklist: bool = False, blacklist_ttl_ms: int | None = None
    ) -> Decision:
        path = f"/v1/decisions/{segment(task_id)}/revoke"
        limit = {} if blacklist_ttl_ms is None else {"blacklist_ttl_ms": blacklist_ttl_ms}  # an older server refuses it
        return self._server.write(Decision, path, reason=reason, blacklist=blacklist, **limit)

    def report_feedback(self, feedback: SignedFeedback | Mapping[str, Any]) -> Settlement:
        said = feedback.model_dump() if isinstance(feedback, SignedFeedback) else dict(feedback)
        return self._server.write(Settlement, "/v1/settlements", **said)

    def reputation(self, *, verifier: str | None = None, limit: int = 100, offset: int = 0) -> Sequence[Reputation]:
        return self._server.listing(Reputation, "/v1/reputation", limit, offset, verifier=verifier)

    def metrics(
        self, task_type: str | None = None, *, since: datetime | None = None, until: datetime | None = None
    ) -> Metrics:
        checks.aware(since, until)
        times = {name: moment.isoformat() for name, moment in (("since", since), ("until", until)) if moment}
        return self._server.get(Metrics, "/v1/metrics", task_type=task_type, **times)

    def export_knowledge(self, *, task_type: str | None = None, task_id: str | None = None) -> dict[str, Any]:
        answer = self._server.ask(dict[str, Any], "/api/knowledge/export", task_type=task_type, task_id=task_id)
        return dict(answer["knowledge"])


def _question(task_type: str, inputs: Any, subject: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    given = parse_options(options).model_dump(exclude_unset=True)
    return {"task_type": task_type, "inputs": as_json(inputs, "The inputs"), "subject": subject, "options": given}
