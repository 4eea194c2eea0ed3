"""Which runs are not worth a call."""

import re
from collections.abc import Iterable

from hardwon.cards.model import Change
from hardwon.ids import digest
from hardwon.learning.distil import Findings
from hardwon.traces.echo import without_echoes

_VALUE = re.compile(r"\b[^\W\d]{0,40}\d\w*")
_RESULT_CHARACTERS = 400


def is_routine(findings: Findings, changes: Iterable[Change]) -> bool:
    """The agent did nothing, or it is known to have succeeded without a slip and in a way that changes no card."""
    trace, review = findings.run.trace, findings.review
    if not trace.steps and not any(message.role == "assistant" for message in trace.messages):
        return True
    is_smooth = trace.outcome == "success" and review.complete and not review.wasted_calls
    return is_smooth and all(change.action == "unchanged" for change in changes)


def pattern(findings: Findings) -> str:
    """Equal for runs of which the model need only see one.

    Of a known success, the calls and errors are all that matters. In any other run, the fault may lie in the words.
    """
    trace = findings.run.trace
    calls = sorted({(move.call.action, move.error.key if move.error else "") for move in findings.run.moves})
    if trace.outcome == "success":
        return digest(trace.scopes, calls, bool(findings.review.looping_steps))
    said = [trace.task, *(message.text for message in trace.messages if message.role != "system")]
    done = [f"{step.arguments} {without_echoes(step.result or '')[:_RESULT_CHARACTERS]}" for step in trace.steps]
    return digest(trace.scopes, calls, trace.outcome, _without_values("\n".join([*map(without_echoes, said), *done])))


def _without_values(text: str) -> str:
    """Numbers each distinct value, so a run that refunds the order it was asked to differs from one that does not."""
    seen: dict[str, int] = {}
    return _VALUE.sub(lambda match: f"#{seen.setdefault(match[0], len(seen))}", text)
