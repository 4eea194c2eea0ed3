"""Edits that went through once they were put differently, in a way that suits their task alone.

They make no card. They are the control for a fix of the same error: a way out that few tasks took is not the way out.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hardwon.lessons import tallies
from hardwon.lessons.episodes import episodes
from hardwon.lessons.kind import BEARS, LessonKind
from hardwon.lessons.model import Facts, Judgement, Lesson, LessonKey, Sighting, Surroundings
from hardwon.lessons.run import Run


@dataclass(frozen=True)
class OtherwiseDetail:
    error: str
    """The signature of the error's card."""


class Otherwise(LessonKind[OtherwiseDetail, Facts]):
    family = "otherwise"
    detail_type, facts_type = OtherwiseDetail, Facts
    makes_cards = False

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[OtherwiseDetail]]:
        for failed, resolution in (episode.resolved for episode in episodes(run)):
            assert failed.error
            by = resolution.by
            if (
                failed.call.effect == "edit"
                and by
                and not resolution.fix
                and by.step.arguments != failed.step.arguments
            ):
                for scope in run.scopes_of(failed):
                    key = LessonKey(scope, self.family, failed.error.shape)
                    yield Lesson(key, OtherwiseDetail(failed.error.key), (failed.index, by.index), BEARS)

    def advise(self, sightings: Sequence[Sighting[OtherwiseDetail]], scope: Surroundings) -> None:
        return None

    def bears_on(self, detail: OtherwiseDetail) -> Iterable[tuple[str, str]]:
        return [("error", detail.error)]


def tasks_that_did_otherwise(scope: Surroundings, error_shape: str) -> int:
    return tallies.tasks(scope.sightings(Otherwise.family, error_shape))
