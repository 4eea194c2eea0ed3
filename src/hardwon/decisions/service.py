"""`store.decisions`."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from hardwon.context import Context
from hardwon.decisions import checks
from hardwon.decisions.deciding import aggregation, ledger, steps
from hardwon.decisions.deciding import flow as deciding
from hardwon.decisions.deciding.aggregation import Aggregate, NullPolicy, TiePolicy
from hardwon.decisions.deciding.quorum import Tally, Verdict
from hardwon.decisions.deciding.verifiers import Panel, Verifiers, require_callable
from hardwon.decisions.exchange import export, importing
from hardwon.decisions.exchange.importing import ImportReport
from hardwon.decisions.governance import settlement
from hardwon.decisions.governance.advisories import Advisories
from hardwon.decisions.governance.signing import SignedFeedback
from hardwon.decisions.hashing import as_json
from hardwon.decisions.memory import lookup, metrics, questions, upkeep, withdrawal
from hardwon.decisions.memory.blacklist import Blacklist
from hardwon.decisions.memory.bundles import SeedBundle
from hardwon.decisions.memory.metrics import Metrics
from hardwon.decisions.memory.upkeep import DecisionSweep
from hardwon.decisions.options import Options
from hardwon.decisions.repository import decisions, lookups, reputation, tasks
from hardwon.decisions.repository.mapping import build
from hardwon.decisions.results import Decision, DecisionStatus, OpenTask, Reputation, TaskDetail, TaskRecord, TaskType
from hardwon.decisions.rows import LookupRecord, Settlement, TaskState
from hardwon.errors import InvalidInput
from hardwon.ids import new_id


class Decisions:
    """`store.decisions`: keeps verified answers, and offers them again when a task returns.

    Wherever a method takes `**options`, they are the fields of `Options`.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self.advisories = Advisories(context)
        self.blacklist = Blacklist(context)

    def decide(
        self,
        task_type: str,
        inputs: Any,
        *,
        executor: deciding.Executor,
        verifiers: Verifiers,
        task_id: str | None = None,
        subject: str | None = None,
        **options: Any,
    ) -> Decision:
        """An answer that a quorum of the verifiers approved just now: an earlier one if possible, else the executor's.

        Raises NoQuorum if there is none. A task id that has been decided gets its decision again, whatever has become
        of that since: see its `status`.
        """
        require_callable(executor, verifiers)
        question = questions.pose(task_type, inputs, subject, verifiers, options)
        decision = deciding.decide(self._context, _task_id(task_id), question, executor, verifiers)
        return decision.typed(question.output_model)

    def lookup(
        self, task_type: str, inputs: Any, *, subject: str | None = None, verifiers: Panel = (), **options: Any
    ) -> SeedBundle | None:
        """Earlier answers, not verified again. Pass `verifiers` if any of them declares a version."""
        question = questions.pose(task_type, inputs, subject, verifiers, options)
        matches = lookup.find(self._context, question)
        lookup.record(self._context, question, matches)
        return matches.bundle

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
        """Looks up and opens a task for a loop of your own. `verifiers` may be just their names."""
        question = questions.pose(task_type, inputs, subject, verifiers, options)
        return steps.begin(self._context, _task_id(task_id), question).typed(question.output_model)

    def record_verdict(self, task_id: str, output: Any, *, verifier: str, verdict: bool | Verdict) -> Tally:
        """Records a verifier's verdict on an output of an open task, and returns the tally. A repeat does nothing."""
        return steps.record_verdict(self._context, task_id, output, verifier, verdict)

    def finalize(self, task_id: str, output: Any) -> Decision:
        """Makes an approved output the decision of an open task. Pass a `Candidate` to keep its evidence.

        Without a quorum it raises `NoQuorum`, and the task stays open.
        """
        return steps.finalize(self._context, task_id, output)

    def abandon(self, task_id: str, *, reason: str = "") -> None:
        """Ends an open task as failed. Its id can be used to try again."""
        steps.abandon(self._context, task_id, reason)

    def get(self, task_id: str) -> Decision:
        """The decision of this task."""
        with self._context.read() as session:
            return ledger.decision_of(self._context, session, tasks.require(session, task_id, self._context.db.node))

    def list(
        self,
        *,
        task_type: str | None = None,
        subject: str | None = None,
        status: DecisionStatus | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> Sequence[Decision]:
        """Newest first. This is the operator's view: without `subject` it shows every subject's."""
        checks.one_of(status, DecisionStatus)
        page, whose = checks.page(limit, offset), checks.subject(subject) or None
        with self._context.read() as session:
            return decisions.listed(session, self._context.now(), page, task_type, whose, status)

    def revoke(
        self, task_id: str, *, reason: str = "", blacklist: bool = False, blacklist_ttl_ms: int | None = None
    ) -> Decision:
        """Stops offering the decision's answer for its inputs. With `blacklist`, no executor may give it again."""
        return withdrawal.revoke(self._context, task_id, reason, blacklist, blacklist_ttl_ms)

    def task(self, task_id: str) -> TaskDetail:
        """One task's latency, cost, verdicts and settlement."""
        with self._context.read() as session:
            task = tasks.require(session, task_id, self._context.db.node)
            return build(
                TaskDetail,
                vars(task),
                subject=task.subject or None,
                decision=decisions.shown(session, task.key, self._context.now()),
                verdicts=tasks.verdicts_of(session, task.key),
                withdrawals=decisions.withdrawals_of(session, task.key),
                settlement=reputation.settlement_of(session, task.key),
            )

    def tasks(
        self, *, task_type: str | None = None, state: TaskState | None = None, limit: int = 100, offset: int = 0
    ) -> Sequence[TaskRecord]:
        """Newest first, failed and open ones too."""
        checks.one_of(state, TaskState)
        with self._context.read() as session:
            return tasks.records(session, checks.page(limit, offset), task_type=task_type, state=state)

    def task_types(self, *, limit: int = 100, offset: int = 0) -> Sequence[TaskType]:
        """The types of task that the store has seen, with their counts."""
        with self._context.read() as session:
            return tasks.types(session, checks.page(limit, offset))

    def lookups(
        self, *, task_type: str | None = None, task_id: str | None = None, limit: int = 100, offset: int = 0
    ) -> Sequence[LookupRecord]:
        """The recorded searches for earlier decisions, the newest first."""
        with self._context.read() as session:
            return lookups.listed(session, checks.page(limit, offset), task_type=task_type, task_id=task_id)

    def effective_options(self, task_type: str, **options: Any) -> Options:
        """What a task of this type would run with: these options, overridden by the advisories in effect."""
        question = questions.pose(task_type, None, None, (), options)
        with self._context.read() as session:
            return questions.contract_for(session, question).options

    def report_feedback(self, feedback: SignedFeedback | Mapping[str, Any]) -> Settlement:
        """Settles a decision on its authority's word; `SigningKey.feedback` makes one. A repeat changes nothing."""
        return settlement.report(self._context, feedback)

    def reputation(self, *, verifier: str | None = None, limit: int = 100, offset: int = 0) -> Sequence[Reputation]:
        """The reputation of each verifier, or of the one that is named."""
        with self._context.read() as session:
            return reputation.totals(session, checks.page(limit, offset), None if verifier is None else [verifier])

    def aggregate(
        self,
        run_id: str,
        outputs: Mapping[str, Any],
        *,
        quorum: int | None = None,
        tie_policy: TiePolicy | Mapping[str, Any] | None = None,
        null_policy: NullPolicy | Mapping[str, Any] | None = None,
        earlier_rounds: Sequence[Mapping[str, Any]] = (),
    ) -> Aggregate:
        """Counts the `decision` and `answer` fields of each agent's output. An agent's reputation is that of the
        verifier of its name: quality plus stability."""
        rounds = as_json([*earlier_rounds, outputs], "The outputs")
        policy = {"tie_policy": tie_policy or {}, "null_policy": null_policy or {}}
        with checks.validating("Cannot aggregate"):
            poll = aggregation.Poll.model_validate({"run_id": run_id, "rounds": rounds, "quorum": quorum, **policy})
        agents, known = [*poll.rounds[-1]], []
        if "REPUTATION_WEIGHTED" in (*poll.tie_policy.chain, *poll.null_policy.chain):
            with self._context.read() as session:
                known = reputation.totals(session, checks.page(len(agents), 0), agents)
        return aggregation.aggregate(poll, {one.verifier: one.quality + one.stability for one in known})

    def metrics(
        self, task_type: str | None = None, *, since: datetime | None = None, until: datetime | None = None
    ) -> Metrics:
        """Latency, cost and reuse of the finished tasks that started from `since` and before `until`."""
        return metrics.summarise(self._samples(task_type, since, until), task_type, since, until)

    def metrics_by_window(
        self,
        task_type: str | None = None,
        *,
        every: timedelta = timedelta(days=1),
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Sequence[Metrics]:
        """The same metrics for each period of length `every`, the oldest first. Periods without a task are left out."""
        if not (isinstance(every, timedelta) and timedelta(0) < every <= timedelta(days=36_500)):
            raise InvalidInput(f"`every` is a timedelta above zero and up to a century, not {every}.")
        return metrics.by_window(self._samples(task_type, since, until), task_type, every)

    def export_knowledge(self, *, task_type: str | None = None, task_id: str | None = None) -> dict[str, Any]:
        """The decisions of one task type, or of one task, as JSON. An unknown type or id gives empty lists."""
        with self._context.read() as session:
            return export.export(session, task_type, task_id)

    def import_knowledge(self, document: Mapping[str, Any]) -> ImportReport:
        """Loads an export, hardwon's or WattSwarm's. Loading it again changes nothing."""
        return importing.load(self._context, document)

    def sweep(self) -> DecisionSweep:
        """Settles quiet windows, expires decisions and raises the store's own advisories. `Store.sweep` calls it."""
        return upkeep.sweep(self._context)

    def reindex(self) -> int:
        """Embeds the decisions that have no vector of the present embedder, and returns their number."""
        return upkeep.reindex(self._context)

    def _samples(self, task_type: str | None, since: datetime | None, until: datetime | None) -> Sequence[Any]:
        checks.aware(since, until)
        with self._context.read() as session:
            return tasks.samples(session, task_type, since, until)


def _task_id(given: str | None) -> str:
    return new_id() if given is None else checks.name(given, "A task id")
