"""The labels by which different tasks got somewhere, without the detours of each.

Every label that a run used heads a card, with the steps that followed. A route is told on its first step's card.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hardwon.calls.browser.actions import Verb
from hardwon.calls.browser.pages import Wall
from hardwon.calls.browser.visit import ON_AN_ELEMENT, Gesture
from hardwon.ids import digest
from hardwon.lessons.site.discretion import SEARCHES
from hardwon.lessons.site.seals import Sealed, opened, tag, tag_of
from hardwon.lessons.site.stay import AGREEMENT, WALLS, Observation, Seen, Stay, Tip, quoted, tasks, wall_met
from hardwon.lessons.site.urls import part_of, segments_of
from hardwon.privacy.lexicon import words

_LONGEST_ROUTE, _MOST_ROUTES, _MOST_HEADS, _MOST_LABELS_TOLD = 8, 4, 20, 12
_SKIP = 3
"""How far ahead the next shared step is looked for, past steps that one task alone took."""
_ANY_SITE_HAS = SEARCHES | frozenset(
    """apply back bar box button cancel close continue done field first go here home icon input link logo next no ok
    page previous result submit the to yes""".split()  # noqa: SIM905
)
_DEEDS: dict[Verb, str] = {
    "click": "click",
    "hover": "hover over",
    "type": "fill in",
    "open": "open",
    "choose": "choose",
}


@dataclass(frozen=True)
class Turn:
    verb: Verb
    label: Sealed


@dataclass(frozen=True, kw_only=True)
class Trail(Seen):
    turns: tuple[Turn, ...]
    """From the card's own label on. Empty where that was a detour."""
    earlier: str = ""
    """The tag of the label just before it."""
    wall: Wall | None = None
    missed: tuple[str, ...] = ()
    failed: bool = False
    at_home: bool = False
    """Whether the card's own label was in view on the home page."""


class _Used(NamedTuple):
    gesture: Gesture
    label: str

    @property
    def is_particular(self) -> bool:
        return not set(words(self.label)) <= _ANY_SITE_HAS

    @property
    def begins_routes(self) -> bool:
        """Nearly every task begins with a search, and what follows has a card of its own."""
        return self.is_particular and not is_a_search(self.label)


def is_a_search(label: str) -> bool:
    return words(label)[:1] == ["search"]


def find(stay: Stay) -> Iterator[Observation[Trail]]:
    missed = tuple(tag_of(label) for gesture in stay.missed if (label := stay.label(gesture)))
    followed = [finding for leg in stay.legs for finding in _along(stay, leg, missed)]
    yield from followed[:_MOST_HEADS]
    asides = [g for g in stay.gestures if g.verb in ON_AN_ELEMENT and (missed or (g.worked and wall_met(g)))]
    for gesture in asides[:_MOST_HEADS]:
        if (used := _Used(gesture, stay.label(gesture))).is_particular:
            wall = wall_met(gesture) if gesture.worked and gesture.verb == "click" else None
            turns = (_turn(stay, used),) if wall else ()
            detail = Trail(host=gesture.before.host, turns=turns, wall=wall, missed=missed)
            yield Observation(digest(used.label.casefold()), detail, (gesture.index,))


def _along(stay: Stay, leg: Sequence[Gesture], missed: tuple[str, ...]) -> Iterator[Observation[Trail]]:
    way = _way(stay, leg)
    for n, head in enumerate(way):
        if not head.is_particular or wall_met(head.gesture):
            continue
        host, part = head.gesture.before.host, part_of(head.gesture.after, stay.discretion)
        rest = [used for used in way[n : n + _LONGEST_ROUTE] if used.gesture.before.host == host]
        rest = rest if head.begins_routes else [head]
        detail = Trail(
            host=host,
            turns=tuple(_turn(stay, used) for used in rest),
            earlier=tag_of(way[n - 1].label) if n and way[n - 1].begins_routes else "",
            missed=missed,
            failed=stay.failed,
            at_home=not segments_of(head.gesture.before) and head.gesture.before.shows(head.label) and n == 0,
        )
        yield Observation(digest(head.label.casefold()), detail, tuple(used.gesture.index for used in rest), part)


def _way(stay: Stay, leg: Sequence[Gesture]) -> list[_Used]:
    """A label counts once, since a box is often clicked before it is filled in. Nothing follows a dead end."""
    way: dict[str, _Used] = {}
    for gesture in leg[:200]:
        if gesture.verb in ON_AN_ELEMENT and (label := stay.label(gesture)) and wall_met(gesture) in (None, "login"):
            way[label] = _Used(gesture, label)
        if gesture.verb == "choose" and (option := stay.discretion.label(gesture.text)):
            way[option] = _Used(gesture, option)
    return list(way.values())


def _turn(stay: Stay, used: _Used) -> Turn:
    is_the_list = used.gesture.verb == "choose" and used.label == stay.label(used.gesture)
    return Turn("open" if is_the_list else used.gesture.verb, stay.seal(used.label, used.gesture.before))


class _Walker(NamedTuple):
    trail: Trail
    ahead: tuple[Turn, ...]


class _Route(NamedTuple):
    turns: tuple[Turn, ...]
    trails: list[Trail]


def advise(seen: Sequence[Trail]) -> Tip | None:
    texts = opened(turn.label for trail in seen for turn in trail.turns)
    usable = texts.keys() - _gone(seen)
    trails = [trail for trail in seen if trail.turns and tag(trail.turns[0].label) in usable]
    if trails and trails[0].wall:
        return _dead_end(trails, texts)
    walkers = [_Walker(trail, trail.turns) for trail in trails if not trail.wall and _is_whole(trail, texts, usable)]
    routes = [route for route in _routes(walkers, (), usable) if _stands_alone(route)]
    routes = _within_limit(sorted(routes, key=lambda route: -tasks(route.trails)))
    if not routes:
        return None
    told = "; or ".join(_told(route.turns, texts) for route in routes)
    return Tip(
        f"this {'way' if routes[0].turns[1:] else 'step'} worked: {told}.",
        [trail for route in routes for trail in route.trails],
        labels=tuple(tuple(texts[tag(turn.label)] for turn in route.turns) for route in routes),
        starts_at_home=all(trail.at_home for trail in routes[0].trails),
    )


def _gone(seen: Sequence[Trail]) -> set[str]:
    """The labels that were not there when they were last tried."""
    is_gone: dict[str, bool] = {}
    for trail in reversed(seen):
        is_gone |= dict.fromkeys(trail.missed, True) | {tag(turn.label): False for turn in trail.turns}
    return {label for label in is_gone if is_gone[label]}


def _is_whole(trail: Trail, texts: dict[str, str], usable: set[str]) -> bool:
    """A route with a step taken out of it leads nowhere."""
    return all(tag(turn.label) in usable for turn in trail.turns if tag(turn.label) in texts)


def _routes(walkers: Sequence[_Walker], so_far: tuple[Turn, ...], usable: set[str]) -> Iterator[_Route]:
    """Follows the tasks together for as long as they agree, and each group of them after they part."""
    rest, went_on = list(walkers), False
    while turn := _next_turn(rest, usable):
        places = [_place(walker, turn) for walker in rest]
        group = [_Walker(w.trail, w.ahead[n + 1 :]) for w, n in zip(rest, places, strict=True) if n is not None]
        yield from _routes(group, (*so_far, turn), usable)
        rest, went_on = [w for w, n in zip(rest, places, strict=True) if n is None], True
    if so_far and not went_on:
        yield _Route(so_far, [walker.trail for walker in walkers])


def _next_turn(walkers: Sequence[_Walker], usable: set[str]) -> Turn | None:
    """The nearest that two tasks share, so that no shared step is skipped."""
    nearest_first = (w.ahead[n] for n in range(_SKIP) for w in walkers if n < len(w.ahead))
    for turn in nearest_first:
        sharing = (walker.trail for walker in walkers if _place(walker, turn) is not None)
        if tag(turn.label) in usable and tasks(sharing) >= AGREEMENT:
            return turn
    return None


def _place(walker: _Walker, turn: Turn) -> int | None:
    return next((n for n, other in enumerate(walker.ahead[:_SKIP]) if tag(other.label) == tag(turn.label)), None)


def _stands_alone(route: _Route) -> bool:
    """Not if every task that took it failed, or if all came by one step, whose own card tells it."""
    is_told = all(trail.earlier and trail.earlier == route.trails[0].earlier for trail in route.trails)
    return not is_told and not all(trail.failed for trail in route.trails)


def _within_limit(routes: Sequence[_Route]) -> list[_Route]:
    kept: list[_Route] = []
    for route in routes[:_MOST_ROUTES]:
        if sum(len(each.turns) for each in (*kept, route)) <= _MOST_LABELS_TOLD:
            kept.append(route)
    return kept


def _told(turns: Sequence[Turn], texts: dict[str, str]) -> str:
    verbs = [turn.verb for turn in turns]
    deeds = ("" if verb == before else f"{_DEEDS[verb]} " for before, verb in zip([None, *verbs], verbs, strict=False))
    return ", then ".join(deed + quoted(texts[tag(turn.label)]) for deed, turn in zip(deeds, turns, strict=True))


def _dead_end(trails: Sequence[Trail], texts: dict[str, str]) -> Tip | None:
    latest = trails[0]
    streak = next((n for n, trail in enumerate(trails) if trail.wall != latest.wall), len(trails))
    if latest.wall is None or tasks(trails[:streak]) < AGREEMENT:
        return None
    label = texts[tag(latest.turns[0].label)]
    return Tip(f"{quoted(label)} leads to {WALLS[latest.wall]}.", trails[:streak], "failure", ((label,),))
