"""How a repository's tests, linters and formatters are run: the commands that different tasks ran, and that ran."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hardwon.calls.registry import language_of
from hardwon.ids import digest
from hardwon.lessons import tallies
from hardwon.lessons.episodes import in_its_folder
from hardwon.lessons.kind import LessonKind, pays_its_way
from hardwon.lessons.model import Advice, Facts, Judgement, Lesson, LessonKey, Offer, Sighting, Surroundings
from hardwon.lessons.run import Run

_ORDERS = {"test": "Run tests", "lint": "Lint", "format": "Format", "typecheck": "Check types"}
_MAX_KEPT = 12
_ENOUGH_TO_TELL = 6


@dataclass(frozen=True)
class Chore:
    purpose: str
    action: str
    call: str


@dataclass(frozen=True)
class ChoreDetail:
    tool: str
    chores: tuple[Chore, ...]
    stumbled: bool = False
    """Whether the run tried a command that never worked, for a job that one of these then did."""


class Chores(LessonKind[ChoreDetail, Facts]):
    family = "chore"
    detail_type, facts_type = ChoreDetail, Facts
    heeds_bans = holds_for_any_task = True

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[ChoreDetail]]:
        failed: dict[str, str] = {}
        done: dict[Chore, int] = {}
        ran: set[str] = set()
        for move in run.moves if run.trusted else ():
            jobs = language_of(move.call).chores(move.call)
            ran.update(action for _, action, _ in jobs if move.ran)
            found = [Chore(aim, action, in_its_folder(run, move, call)) for aim, action, call in jobs if aim in _ORDERS]
            if move.error:  # if it works later, that is thanks to a fix, which has a card of its own
                failed |= {chore.action: chore.purpose for chore in found}
            elif move.ran and not move.is_quiet and not run.is_off_limits(move):
                done |= {chore: move.index for chore in found if chore.action not in failed and chore not in done}
        kept = list(done)[:_MAX_KEPT]
        stumbled = any(failed[action] == chore.purpose for action in failed.keys() - ran for chore in kept)
        for scope in run.scopes if kept else ():
            detail = ChoreDetail(run.moves[done[kept[0]]].call.tool, tuple(kept), stumbled)
            yield Lesson(
                LessonKey(scope, self.family, "chores"), detail, tuple(sorted({done[chore] for chore in kept}))
            )

    def advise(self, sightings: Sequence[Sighting[ChoreDetail]], scope: Surroundings) -> Advice | None:
        bans = [*scope.bans(), *(retirement.old.removesuffix(" ...") for retirement in scope.retirements())]
        usual = {purpose: _usual(sightings, purpose, bans) for purpose in _ORDERS}
        chores = [chore for found in usual.values() for chore in found]
        if not chores:
            return None
        orders = (
            f"{_ORDERS[p]} with {tallies.listed([c.call for c in found], 'or')}." for p, found in usual.items() if found
        )
        actions = tuple(chore.action for chore in chores)
        # Once enough tasks have found the commands unaided, the next needs them only as often as tasks have stumbled.
        needy = [sighting for sighting in sightings if sighting.detail.stumbled]
        seen_at = () if len(sightings) < _ENOUGH_TO_TELL else tallies.seen_at(needy or sightings[-1:])
        facts = Facts(tool=sightings[0].detail.tool, recommends=actions, seen_at=seen_at, wasted=2 if needy else 1)
        return Advice("procedure", "success", " ".join(orders), digest(actions[0]), tallies.runs(len(sightings)), facts)

    def credit(self, run: Run, facts: Facts) -> bool | None:
        tries = [move for move in run.moves if move.call.action in facts.recommends]
        return any(move.ran for move in tries) if tries else None

    def choose(self, offers: Sequence[Offer[Facts]], others: Sequence[Offer[Any]]) -> Iterable[Offer[Facts]]:
        told = {action for other in others for action in other.facts.recommends}
        return [offer for offer in offers if not told.issuperset(offer.facts.recommends) and pays_its_way(offer)]


def _usual(sightings: Sequence[Sighting[ChoreDetail]], purpose: str, bans: Sequence[str]) -> list[Chore]:
    """The command that most tasks used, and the next if half as many did and it runs another program."""
    uses: dict[str, dict[str, str]] = {}
    for sighting in sightings:
        for chore in sighting.detail.chores:
            if chore.purpose == purpose and not tallies.is_banned(chore.call, bans):
                uses.setdefault(chore.action, {}).setdefault(sighting.task, chore.call)
    ranked = sorted(
        (action for action in uses if len(uses[action]) >= 2), key=lambda action: (-len(uses[action]), action)
    )
    others = [action for action in ranked[1:2] if not _is_one_program(action, ranked[0])]
    kept = [*ranked[:1], *(action for action in others if len(uses[action]) * 2 >= len(uses[ranked[0]]))]
    return [Chore(purpose, action, _common_words(list(uses[action].values()))) for action in sorted(kept)]


def _is_one_program(one: str, other: str) -> bool:
    """As `bin/test` and `python bin/test` are."""
    return one.endswith(f" {other}") or other.endswith(f" {one}")


def _common_words(calls: list[str]) -> str:
    """Without the options that only some tasks chose."""
    kept = [
        word
        for word in tallies.commonest(calls).split()
        if sum(word in call.split() for call in calls) >= 0.7 * len(calls)
    ]
    return " ".join(word for n, word in enumerate(kept) if kept[n - 1 : n] != [word])
