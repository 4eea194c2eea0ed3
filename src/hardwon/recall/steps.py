"""Recalls within a task: for an error, and for a call about to be made. Only these need to understand calls."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from hardwon.calls.headline import both_ends
from hardwon.calls.language import Reading
from hardwon.calls.registry import read_call, read_failure, tool_name
from hardwon.cards import serving
from hardwon.lessons.run import is_trusted
from hardwon.privacy.origins import Privacy
from hardwon.privacy.redaction import redact_value
from hardwon.recall import hints, prompt
from hardwon.recall.check import checked_steps, objections
from hardwon.recall.model import Recall
from hardwon.recall.service import Arm, TaskRecaller
from hardwon.scopes import parse_scopes, site
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Step, Trace

_CARDS_FOR_AN_ERROR = 4
_CARDS_FOR_A_CALL, _CHECK_TOKENS = 3, 300


class Recaller(TaskRecaller):
    def for_step(self, failed: Step, scopes: Iterable[str], *, budget: int, arm: Arm | None) -> Recall:
        """With no `arm`, nothing is recorded."""
        redact = self.context.redact
        step = replace(failed, arguments=redact_value(failed.arguments, redact))
        output, given = redact(both_ends(without_echoes(step.result or ""))), parse_scopes(scopes)
        has_trusted = any(is_trusted(scope, self.context.settings.trusted_scopes) for scope in given)
        privacy = Privacy(Trace("", steps=(step,)))
        readings = [Reading(privacy, trusted) for trusted in dict.fromkeys([has_trusted, False])]
        failures = [read_failure(read_call(step, reading), output, reading) for reading in readings]
        own = [*map(site, failures[0].call.hosts[:1]), *([f"service:{tool_name(step.server)}"] if step.server else [])]
        ranked = hints.answers(self.context, failures, serving.reach(self.context, [*given, *own]))
        packed = prompt.pack(ranked, _CARDS_FOR_AN_ERROR, budget, self.count_tokens)
        return self._answer("", packed) if arm is None else self._record("error", arm, False, given, packed)

    def for_call(
        self, step: Step, scopes: Iterable[str], task: str, earlier: Iterable[Step], *, arm: Callable[[], Arm] | None
    ) -> Recall:
        """Only an objection is recorded, and only then is `arm` asked. With none, nothing is recorded."""
        given, steps = parse_scopes(scopes), checked_steps(task, earlier)
        ranked = objections(self.context, step, given, task, steps)
        packed = prompt.pack(ranked, _CARDS_FOR_A_CALL, _CHECK_TOKENS, self.count_tokens)
        return self._record("check", arm(), False, given, packed) if packed.chosen and arm else self._answer("", packed)
