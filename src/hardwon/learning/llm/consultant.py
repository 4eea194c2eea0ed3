"""Takes learned runs to the model: reserves a call, makes it outside any transaction, and applies the answer."""

import logging
import time
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from hardwon.cards import indexing
from hardwon.context import Context
from hardwon.db import exits
from hardwon.db.session import Transaction
from hardwon.errors import InvalidInput, MissingExtra, StorageError
from hardwon.ingest.reading import Skipped
from hardwon.learning.distil import Findings, distil
from hardwon.learning.learner import Learner, record_lessons
from hardwon.learning.llm import consultations, usage
from hardwon.learning.llm.client import CallFailed, Completion, ModelClient
from hardwon.learning.llm.condensing import clip, flat
from hardwon.learning.llm.consultations import MAX_CALLS, Row
from hardwon.learning.llm.prompt import INSTRUCTIONS, MAX_TEXT_LENGTH, Briefing, question
from hardwon.learning.llm.proposals import Editor, vetted
from hardwon.learning.llm.reply import BadReply, Reply, read_reply
from hardwon.learning.llm.usage import Usage
from hardwon.learning.llm.verdict import Opinion
from hardwon.learning.report import LearnReport
from hardwon.traces import repository as traces

log = logging.getLogger("hardwon")

_BYTES_A_TOKEN = 2
"""Fewer than tokenizers make of most text, so that a reservation errs on the high side."""
_FAILURES_BEFORE_PAUSE = 3
_PAUSE = timedelta(minutes=5)
_SHORT_WAIT = timedelta(seconds=30)
_CAPPED = "the day's cap on calls or tokens is reached (learner_max_calls_per_day, learner_max_tokens_per_day)"


@dataclass(frozen=True)
class _Call:
    run: str
    stored: Row
    findings: Findings
    question: Briefing
    text: str
    reserved_tokens: int
    number: int
    lease: str = ""
    day: str = ""


class Consultant:
    """For one spell of work. It pauses at a cap or when the endpoint is down, and the runs wait for the next spell."""

    def __init__(self, context: Context, report: LearnReport) -> None:
        self._context, self._report = context, report
        self._paused, self._failures_in_a_row = context.learner_model is None, 0

    def work_on_one(self, run: str | None = None) -> bool:
        """At most one call, for this run or the next in the queue. False when there is nothing more to do."""
        if self._paused:
            return False
        with self._context.read() as session:
            row = consultations.due(session, self._context.now(), run)
        if row is None:
            return False
        try:
            self._client  # noqa: B018 (a model that cannot be used is no run's fault)
        except (InvalidInput, MissingExtra) as error:
            self._context.warn_once(f"Runs are waiting for the model. {error}")
            self._paused = True
            return False
        try:
            if not self._closes_without_a_call(row) and (call := self._reserve(row)):
                self._make(call)
        except StorageError:
            raise
        except Exception as error:
            log.exception("Could not apply the model to run %s", row["run"])
            with self._context.write() as tx:
                lease = (consultations.get(tx, row["run"]) or row)["leased_by"]
                self._fail(tx, row["run"], lease, f"hardwon failed with {type(error).__name__}", try_again=False)
        return not self._paused

    @cached_property
    def _client(self) -> ModelClient:
        return ModelClient(self._context)

    def _closes_without_a_call(self, row: Row) -> bool:
        with self._context.read() as session:
            is_routine = consultations.has_reviewed_its_like(session, row)
        if not is_routine and row["calls"] < MAX_CALLS:
            return False
        with self._context.write() as tx:
            if consultations.get(tx, row["run"]) != row:
                return True
            if is_routine:
                consultations.move(tx, row["run"], row["leased_by"], "skipped", error="")
            else:
                self._fail(tx, row["run"], row["leased_by"], "its worker died or ran out of time", try_again=False)
        return True

    def _reserve(self, row: Row) -> _Call | None:
        context, run = self._context, row["run"]
        with context.read() as session:
            stored = traces.get(session, run)
        if stored is None:
            return None
        findings = distil(traces.as_trace(stored), context.settings.trusted_scopes)
        asked = question(context, findings)
        text = asked.text + ("\nReply with the JSON object only, and keep it short." if row["calls"] else "")
        tokens = len((INSTRUCTIONS + text).encode(errors="replace")) // _BYTES_A_TOKEN + self._client.max_reply_tokens
        call = _Call(run, stored, findings, asked, text, tokens, row["calls"] + 1)
        with context.write() as tx:
            if consultations.get(tx, run) != row:  # another worker was quicker
                return None
            day = usage.day_of(tx.now)
            if not (spent := usage.on(tx, day)).allows(tokens, context.settings):
                consultations.move(tx, run, row["leased_by"], "waiting", error=row["error"] or _CAPPED)
                context.warn_once(f"Runs are waiting for the model on {day}: {_CAPPED}.")
                self._paused = True
                return None
            if not spent.calls:
                consultations.prune(tx)
            usage.add(tx, day, Usage(calls=1, reserved_tokens=tokens))
            tx.record("MODEL_CALLED", run, call=call.number)
            # The request is given up after one lease, so its claim outlasts it.
            until = tx.now + timedelta(seconds=2 * context.settings.lease_seconds)
            return replace(call, day=day, lease=consultations.claim(tx, row, until))

    def _make(self, call: _Call) -> None:
        context = self._context
        self._report.model_calls += 1
        try:
            answer = self._client.ask(INSTRUCTIONS, call.text, timeout=context.settings.lease_seconds)
        except CallFailed as error:
            log.info("The model's endpoint said: %s", clip(context.redact(str(error.__cause__)), 500))
            self._failures_in_a_row += 1
            self._paused = self._failures_in_a_row >= _FAILURES_BEFORE_PAUSE
            if error.is_busy:
                return self._wait(call, error)
            with context.write() as tx:
                usage.add(tx, call.day, Usage(reserved_tokens=0 if error.may_have_cost else -call.reserved_tokens))
                self._fail(tx, call.run, call.lease, str(error), try_again=error.try_again and call.number < MAX_CALLS)
                if self._paused:  # or a worker's next poll would fail three more
                    consultations.postpone(tx, tx.now + _PAUSE)
            return None
        self._failures_in_a_row = 0
        self._charge(call, answer)
        try:
            reply = read_reply(answer.text, cut_off=answer.cut_off)
        except BadReply as error:
            with context.write() as tx:
                self._fail(tx, call.run, call.lease, str(error), try_again=call.number < MAX_CALLS)
            return None
        self._apply(call, reply)
        return indexing.embed_new(context)

    def _wait(self, call: _Call, error: CallFailed) -> None:
        """A busy endpoint is no fault of the run, which keeps its calls. A short wait is sat out here."""
        wait = _PAUSE if error.retry_after is None else timedelta(seconds=error.retry_after)
        self._paused = self._paused or wait > _SHORT_WAIT
        with self._context.write() as tx:
            usage.add(tx, call.day, Usage(reserved_tokens=-call.reserved_tokens))
            consultations.move(tx, call.run, call.lease, "waiting", error=str(error), calls=call.number - 1)
            if self._paused:
                consultations.postpone(tx, tx.now + max(wait, _SHORT_WAIT))
        if not self._paused:
            with exits.allowed():
                time.sleep(wait.total_seconds())

    def _charge(self, call: _Call, answer: Completion) -> None:
        """An endpoint that reports no usage is charged what was reserved."""
        if answer.prompt_tokens:
            with self._context.write() as tx:
                cost = Usage(0, answer.prompt_tokens, answer.completion_tokens, -call.reserved_tokens)
                usage.add(tx, call.day, cost)

    def _apply(self, call: _Call, reply: Reply) -> None:
        context, run = self._context, call.findings.run
        reason = clip(context.redact(flat(reply.review.reason)), MAX_TEXT_LENGTH)
        verdict = reply.review.model_copy(update={"reason": reason})
        proposals, refused = vetted(reply.cards, run, call.question, context.redact)
        # Only the model can tell that a run went wrong unseen, so it must see the like of this one too.
        went_wrong_unseen = verdict.correctness == "failure" and run.trace.outcome is None
        with context.write() as tx:
            is_current = traces.state(tx, call.run) == (call.stored["digest"], "learned")
            values = {"pattern": ""} if went_wrong_unseen else {}
            is_ours = consultations.move(tx, call.run, call.lease, "reviewed" if is_current else "waiting", **values)
            if not (is_ours and is_current):
                log.warning("The model's review of run %s came too late: the run has moved on.", call.run)
                return
            lessons, outdated = Editor(tx, run, call.question).lessons(proposals)
            changes = record_lessons(context, tx, run.trace, lessons, replaces=())
            changes += Learner(context).revise(tx, call.stored, call.findings, Opinion(verdict, [*refused, *outdated]))
        self._report.count(changes)
        if changes:
            self._report.taught(call.run)

    def _fail(self, tx: Transaction, run: str, lease: str, error: str, *, try_again: bool) -> None:
        if consultations.move(tx, run, lease, "waiting" if try_again else "failed", error=error) and not try_again:
            tx.record("MODEL_FAILED", run)
            log.warning("Run %s has only its rule-made cards: %s. `hardwon traces retry` asks again.", run, error)
            self._report.model_failures.append(Skipped(f"run {run}", error))
