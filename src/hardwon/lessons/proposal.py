"""A call that an agent is about to make, with what led up to it."""

from collections.abc import Sequence
from functools import cached_property

from hardwon.calls.language import Reading
from hardwon.calls.registry import read_call
from hardwon.privacy.origins import Privacy
from hardwon.traces.call import Call
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Step, Trace

ANY_CALL = "*"
"""What a card watches when no one form of call is its subject."""
_OPENING = 2000


class Proposal:
    """Most calls concern no card, so the earlier steps are read only when one asks for them."""

    def __init__(self, step: Step, said: str, earlier: Sequence[Step], *, trusted: bool) -> None:
        self.step, self.said, self._earlier = step, without_echoes(said), earlier
        self.privacy = Privacy(Trace("", self.said[:_OPENING], steps=(step,)))
        self._reading = Reading(self.privacy, trusted)
        self.call = read_call(step, self._reading)

    @cached_property
    def steps(self) -> list[Step]:
        """The run so far, without the calls that were stopped before they ran."""
        from hardwon.ingest.failure import judged  # a recall has no need of the readers, which are slow to import

        return [step for step in map(judged, self._earlier) if not step.interrupted]

    @cached_property
    def done(self) -> list[Call]:
        """The calls so far that raised no error. Of a tool that has a single form, one stands for all."""
        calls: list[Call] = []
        simple: set[str] = set()
        for step in self.steps:
            if not step.failed and step.tool not in simple:
                calls.append(call := read_call(step, self._reading))
                simple.update([step.tool] if call.forms == (call.tool,) else [])
        return calls

    def has_done(self, form: str) -> bool:
        return any(form in call.forms for call in self.done)
