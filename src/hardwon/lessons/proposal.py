"""A call that an agent is about to make, with what led up to it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from hardwon.calls.language import Reading
from hardwon.calls.registry import read_call
from hardwon.privacy.origins import Privacy
from hardwon.traces.call import Call
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Step, Trace

ANY_CALL = "*"
"""What a card watches when no one form of call is its subject."""


class Proposal:
    """Most calls concern no card, so the earlier steps are read only when one asks for them."""

    def __init__(self, step: Step, said: str, earlier: Sequence[Step], *, trusted: bool) -> None:
        self.step, self.said, self._earlier = step, without_echoes(said), earlier
        self._reading = Reading(Privacy(Trace("", self.said, steps=(step,))), trusted)
        self.call = read_call(step, self._reading)

    @cached_property
    def made(self) -> list[tuple[Step, Call]]:
        """The run's calls so far, without those that were stopped before they ran."""
        return list(self._made())

    def _made(self) -> Iterator[tuple[Step, Call]]:
        from hardwon.ingest.failure import judged  # a recall has no need of the readers, which are slow to import

        for step in map(judged, self._earlier):
            if not step.interrupted:
                yield step, read_call(step, self._reading)
