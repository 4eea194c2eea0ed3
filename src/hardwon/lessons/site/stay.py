"""One run's time in the browser, as the parts of the `site` kind need it, and what they make of many."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from hardwon.calls.browser.obstacles import Obstacle, obstacles
from hardwon.calls.browser.pages import Page, Wall, is_about_logging_in
from hardwon.calls.browser.visit import ON_AN_ELEMENT, Gesture, is_covered, same_page
from hardwon.ids import digest
from hardwon.lessons.site.discretion import Discretion
from hardwon.lessons.site.seals import Sealed, sealed
from hardwon.lessons.site.urls import part_of
from hardwon.privacy.lexicon import words
from hardwon.traces.model import Outcome, Trace

AGREEMENT = 2
"""How many different tasks make a thing the site's."""
WALLS: dict[Wall, str] = {
    "missing": "a not-found page",
    "login": "a sign-in page",
    "blocked": "a captcha or a refusal",
}
_ACCOUNT = re.compile(r"\b(?:my|account|profile|inbox|mail|messages|orders|bookings|history)\b")


@dataclass(frozen=True, kw_only=True)
class Seen:
    """What every detail of this kind holds. Each sort adds one field that has no default, by which it is known."""

    host: str
    task: str = ""
    """A digest."""
    topic: tuple[Sealed, ...] = ()
    part: Sealed = ""
    """The first segment of its paths, if the run kept to that part of the site."""


SeenT = TypeVar("SeenT", bound=Seen, covariant=True)


@dataclass(frozen=True)
class Observation(Generic[SeenT]):
    key: str
    """Equal for the observations that belong on one card."""
    detail: SeenT
    steps: tuple[int, ...]
    part: str = ""


class Tip(NamedTuple):
    """A card's advice. `text` goes on from "On <host>, "."""

    text: str
    shown_by: Sequence[Seen]
    outcome: Outcome = "success"
    labels: tuple[tuple[str, ...], ...] = ()
    """Each sequence of labels that it recommends."""
    patterns: tuple[str, ...] = ()
    starts_at_home: bool = False
    """Whether its first label is in view on the home page."""
    answers: str = ""
    """The kind of error to which it is a hint."""


def tasks(seen: Iterable[Seen]) -> int:
    return len({each.task for each in seen})


def quoted(label: str) -> str:
    return f"`{label}`" if re.fullmatch(r"[a-z]*[#.][\w#.-]+", label) else f'"{label}"'


def wall_met(gesture: Gesture) -> Wall | None:
    """A sign-in page is no dead end for an agent that asked for it, or was on it already."""
    wall = gesture.after.wall
    asked = Page(gesture.text).address.path if gesture.verb == "open" else gesture.label
    if wall == "login" and is_about_logging_in(asked):
        return None
    return None if gesture.verb != "open" and gesture.before.wall == wall else wall


class Stay:
    def __init__(self, trace: Trace, gestures: Sequence[Gesture], *, failed: bool) -> None:
        self.trace = trace
        self.gestures = [gesture for gesture in gestures if gesture.after.host]
        self.failed = failed
        self.discretion = Discretion(trace, self.gestures)
        self.task = digest(words(trace.task) or trace.id, length=12)

    def seal(self, text: str, page: Page | None = None) -> Sealed:
        """Two tasks of one customer see the same account, so on its pages they are not independent."""
        is_account = page and _ACCOUNT.search(" ".join(words(page.address.path)))
        return sealed(text, *filter(None, [self.trace.subject if is_account else None]), self.task)

    def label(self, gesture: Gesture) -> str:
        is_selector = gesture.element and gesture.element.role == "selector"
        if is_selector:
            return gesture.label if self.discretion.label(" ".join(words(gesture.label))) else ""
        return self.discretion.label(gesture.label)

    @cached_property
    def topic(self) -> tuple[Sealed, ...]:
        return tuple(map(self.seal, self.discretion.topic))

    @cached_property
    def parts(self) -> set[str]:
        """Those of the site that it went to since it last opened an address afresh."""
        legs = ({part_of(gesture.after, self.discretion) for gesture in leg} - {""} for leg in reversed(self.legs))
        return next(filter(None, legs), set())

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        return obstacles(self.gestures)

    @cached_property
    def missed(self) -> list[Gesture]:
        """Attempts on a label that the page did not have."""
        used = {gesture.label.casefold() for gesture in self.gestures if gesture.worked}
        failed = (g for g in self.gestures if g.label and not g.worked and not is_covered(g.error))
        return [g for g in failed if g.label.casefold() not in used and not g.before.shows(g.label)]

    @cached_property
    def legs(self) -> list[list[Gesture]]:
        """What the run did without its detours. Each opening of a new address begins another leg."""
        clearing = {id(obstacle.gesture) for obstacle in self.obstacles}
        legs: list[list[Gesture]] = [[]]
        for gesture in self.gestures:
            if not gesture.worked or id(gesture) in clearing:
                continue
            if gesture.verb in ("back", "open") and _retreat(legs[-1], gesture):
                continue
            if gesture.verb == "open":
                legs.append([gesture])
            elif gesture.verb in ON_AN_ELEMENT:
                legs[-1].append(gesture)
                if gesture.moved and _only_followed_links(legs[-1], gesture.after.url):
                    _retreat(legs[-1], gesture)
        return [leg for leg in legs if leg]


def _left(leg: Sequence[Gesture], url: str) -> int | None:
    """Where in the leg the agent left that page."""
    leaving = (n for n, g in enumerate(leg) if g.verb != "open" and g.moved and same_page(g.before.url, url))
    return next(leaving, None)


def _only_followed_links(leg: Sequence[Gesture], back_to: str) -> bool:
    """A loop in which something was entered or pressed may have been the job."""
    start = _left(leg, back_to)
    return start is not None and all(g.element and g.element.role == "link" for g in leg[start:])


def _retreat(leg: list[Gesture], gesture: Gesture) -> bool:
    """Cuts the leg back to the page that the gesture returns to, if it is a return."""
    start = _left(leg, gesture.after.url)
    if gesture.verb == "back" and leg and leg[-1].verb != "open" and (start is None or not leg[-1].after.confirmed):
        start = len(leg) - 1  # the tool does not say where clicks lead
    if start is not None:
        del leg[start:]
    return start is not None
