"""How each form of call fares in a scope. It makes no card: it is the control that other lessons are held against."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hardwon.ids import digest
from hardwon.lessons.episodes import UNPROVED, episodes
from hardwon.lessons.kind import BEARS, LessonKind
from hardwon.lessons.model import Facts, Judgement, Lesson, LessonKey, Sighting, Surroundings
from hardwon.lessons.own_faults import is_a_lesson
from hardwon.lessons.run import Move, Run

ANY_RUN = "run"
"""The signature that every run of a scope has, by which the scope's runs are counted."""
_MAX_FORMS = 40
_STREAK = 3


@dataclass(frozen=True)
class FormDetail:
    worked: bool
    """Whether the run's first call of this form did its job. Later ones may owe theirs to a fix."""
    errors: tuple[str, ...] = ()
    """The signatures of the errors that are blamed on it."""


@dataclass(frozen=True)
class Fare:
    """Of a form's latest runs."""

    worked: int
    failed: int
    failed_lately: int
    """Since it last worked."""

    @property
    def usually_works(self) -> bool:
        """What has failed the last few times has stopped working, however well it did before."""
        return self.worked >= self.failed and self.worked > 0 and self.failed_lately < _STREAK

    @property
    def never_worked(self) -> bool:
        return self.failed > 0 and not self.worked


def signature_of(form: str) -> str:
    return digest(form, length=12)


def fare(scope: Surroundings, form: str) -> Fare:
    results = [sighting.detail.worked for sighting in scope.sightings(Forms.family, signature_of(form))]
    return Fare(sum(results), results.count(False), [*results, True].index(True))


class Forms(LessonKind[FormDetail, Facts]):
    family = "form"
    detail_type, facts_type = FormDetail, Facts
    makes_cards = False

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[FormDetail]]:
        blamed = _blamed(run)
        first: dict[tuple[str, str], Move] = {}
        for move in run.moves:
            if move.step.result is not None and not move.step.interrupted:
                first = {(s, form): move for s in run.scopes_of(move) for form in move.call.forms} | first
        errors: dict[str, set[str]] = {}
        for move in run.moves:
            for form in move.call.forms if move.index in blamed else ():
                errors.setdefault(form, set()).update(filter(None, [blamed[move.index]]))
        kept = sorted(first.items(), key=lambda item: (item[0][1] not in errors, item[1].index))[:_MAX_FORMS]
        for (scope, form), move in kept:
            detail = FormDetail(move.index not in blamed, tuple(sorted(errors.get(form, ()))))
            yield Lesson(
                LessonKey(scope, self.family, signature_of(form)), detail, (move.index,), BEARS * bool(detail.errors)
            )
        for scope in {scope for scope, _ in first} | set(run.scopes if run.moves else ()):
            yield Lesson(LessonKey(scope, self.family, ANY_RUN), FormDetail(True), ())

    def advise(self, sightings: Sequence[Sighting[FormDetail]], scope: Surroundings) -> None:
        return None

    def bears_on(self, detail: FormDetail) -> Iterable[tuple[str, str]]:
        return [("error", signature) for signature in detail.errors]


def _blamed(run: Run) -> dict[int, str]:
    """The steps whose form did not work, each with its error's signature if that error's card reads the form's fare."""
    blamed = {}
    for episode in episodes(run):
        resolution = episode.resolved[1]
        reads_the_fare = resolution.blames or not resolution.fix or resolution.proof in UNPROVED
        for move in episode.failures if is_a_lesson(run, *episode.resolved) else ():
            assert move.error
            blamed[move.index] = move.error.key if reads_the_fare else ""
    return blamed
