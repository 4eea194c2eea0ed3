"""Makes cards of what stays on a site showed, credits them, and chooses among them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol, cast

from hardwon.calls.browser.language import is_browsing
from hardwon.calls.browser.pages import Page
from hardwon.calls.browser.visit import Gesture, gestures, is_covered
from hardwon.calls.language import Failure
from hardwon.ids import digest
from hardwon.lessons.kind import LessonKind
from hardwon.lessons.model import Advice, Facts, Judgement, Lesson, LessonKey, Offer, Sighting, Surroundings
from hardwon.lessons.run import Run
from hardwon.lessons.site import addresses, dialogs, extraction, guesses, routes
from hardwon.lessons.site.discretion import SEARCHES, stems
from hardwon.lessons.site.seals import opened
from hardwon.lessons.site.stay import AGREEMENT, Observation, Seen, Stay, Tip, tasks, wall_met
from hardwon.lessons.site.urls import SLOT, WORDS, segments_of
from hardwon.scopes import hosts_in_urls, is_transferable, site, with_parents
from hardwon.traces.call import Call

SiteDetail = dialogs.Dialog | addresses.Addresses | routes.Trail | guesses.WrongGuess | extraction.Extraction

_CLEARLY_NEARER = 0.1


class _Aspect(Protocol):
    def find(self, stay: Stay) -> Iterable[Observation[Any]]: ...

    def advise(self, seen: Sequence[Any]) -> Tip | None:
        """From the details of one card, the newest first."""


_ASPECTS: dict[type[Seen], _Aspect] = {
    dialogs.Dialog: dialogs,
    addresses.Addresses: addresses,
    routes.Trail: routes,
    guesses.WrongGuess: guesses,
    extraction.Extraction: extraction,
}


@dataclass(frozen=True, kw_only=True)
class SiteFacts(Facts):
    host: str = ""
    part: str = ""
    """Set where most of its tasks kept to one part of the site, as they do where one host has several products."""
    labels: tuple[tuple[str, ...], ...] = ()
    patterns: tuple[str, ...] = ()
    starts_at_home: bool = False
    warns: bool = False
    shown_at: tuple[datetime, ...] = ()
    """For a route, when the last two runs that took it began, the later first."""


class Sites(LessonKind[SiteDetail, SiteFacts]):
    family = "site"
    detail_type, facts_type = cast("type[SiteDetail]", SiteDetail), SiteFacts
    holds_for_any_task = True

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[SiteDetail]]:
        stay = _stay(run, failed=judgement.success is False)
        for aspect in _ASPECTS.values() if stay.gestures else ():
            for found in aspect.find(stay):
                detail = replace(found.detail, task=stay.task, topic=stay.topic)
                if stay.parts == {found.part}:
                    detail = replace(detail, part=stay.seal(found.part))
                signature = digest(type(detail).__name__, detail.host, found.key)
                for scope in run.in_view(_scopes(detail.host, run.trace.scopes, stay)):
                    yield Lesson(LessonKey(scope, self.family, signature), detail, found.steps)

    def advise(self, sightings: Sequence[Sighting[SiteDetail]], scope: Surroundings) -> Advice | None:
        seen = [sighting.detail for sighting in sightings]
        tip = _ASPECTS[type(seen[0])].advise(seen)
        if tip is None:
            return None
        kept_to = [each.part for each in tip.shown_by if each.part]
        facts = SiteFacts(
            host=seen[0].host,
            topic=tuple(opened(word for each in tip.shown_by for word in each.topic).values())[:12],
            part=min(opened(kept_to).values(), default="") if len(kept_to) * 2 >= len(tip.shown_by) else "",
            labels=tip.labels,
            patterns=tip.patterns,
            starts_at_home=tip.starts_at_home,
            warns=tip.outcome == "failure",
            shown_at=tuple(s.started_at for s in sightings if s.detail in tip.shown_by)[: 2 * bool(tip.labels)],
        )
        count = tasks(tip.shown_by)
        stance = digest(tip.outcome, tip.labels[:1], [pattern.partition("?")[0] for pattern in tip.patterns[:1]])
        tally = f"{count} task{'s' * (count > 1)}"
        return Advice("site", tip.outcome, f"On {facts.host}, {tip.text}", stance, tally, facts, tip.answers)

    def credit(self, run: Run, facts: SiteFacts) -> bool | None:
        stay = _stay(run, failed=False)
        here = [gesture for gesture in stay.gestures if facts.host in (gesture.before.host, gesture.after.host)]
        tried = [g for g in here if g.verb == "open" and any(_fits(p, g.text) for p in facts.patterns)]
        used = {gesture.label.casefold() for gesture in here if gesture.worked}
        if facts.warns or not (facts.labels or facts.patterns):
            return bool(here) or None
        if tried:
            return not all(map(wall_met, tried))
        if any(route[-1].casefold() in used and not _is_gone(route, stay, facts) for route in facts.labels):
            return True
        return False if facts.labels and all(_is_gone(route, stay, facts) for route in facts.labels) else None

    def choose(self, offers: Sequence[Offer[SiteFacts]], others: Sequence[Offer[Any]]) -> Iterable[Offer[SiteFacts]]:
        """Most tasks in a repository never open its site."""
        sound = [offer for offer in offers if not offer.is_flagged and (offer.is_relevant or not offer.is_trusted)]
        current = [offer for offer in sound if not any(_is_replaced(offer.facts, other.facts) for other in sound)]
        needed = [offer for offer in current if not _is_for_another_part(offer, current)]
        return [offer for offer in needed if not any(_is_within(offer.facts, other.facts) for other in needed)]

    def shapes(self, failure: Failure[Call]) -> Sequence[str]:
        output = failure.output[:4000]
        if not is_browsing(failure.call):
            return ()
        return [dialogs.ANSWERS] * is_covered(output) + [extraction.ANSWERS] * extraction.is_too_large(output)

    def fit(self, facts: SiteFacts, failure: Failure[Call]) -> float:
        return 1.0


def _stay(run: Run, *, failed: bool) -> Stay:
    return Stay(run.trace, run.once(_gestures), failed=failed)


def _gestures(run: Run) -> list[Gesture]:
    """A run that uses a page without opening one is on the site that its task or its scope names."""
    if not any(is_browsing(move.call) for move in run.moves):
        return []
    trace = run.trace
    named = [*hosts_in_urls(trace.task), *(s.removeprefix("site:") for s in trace.scopes if s.startswith("site:"))]
    return gestures(trace.steps, f"https://{named[0]}/" if named else "")


def _scopes(host: str, given: Sequence[str], stay: Stay) -> list[str]:
    """The site's own, and the run's, other than those of the other sites that it went to."""
    ours = with_parents([site(host)])
    visited = with_parents(site(gesture.after.host) for gesture in stay.gestures)
    shared = [scope for scope in given if not is_transferable(scope) and (scope in ours or scope not in visited)]
    return list(dict.fromkeys([site(host), *shared])) if host else []


def _fits(pattern: str, url: str) -> bool:
    path = ".+".join(map(re.escape, SLOT.split(pattern.partition("?")[0].strip("/"))))
    return bool(re.fullmatch(path, "/".join(segments_of(Page(url)))[:300]))


def _is_gone(route: Sequence[str], stay: Stay, facts: SiteFacts) -> bool:
    """A label was tried and missed; or no page showed it, although the run saw the page that should have."""
    if any(gesture.label in route for gesture in stay.missed):
        return True
    here = [gesture for gesture in stay.gestures if gesture.after.host == facts.host]
    used = {gesture.label for gesture in here if gesture.worked}
    saw_home = any(gesture.after.snapshots and not segments_of(gesture.after) for gesture in here)
    due = route[: max((n for n, label in enumerate(route) if label in used), default=0)]
    due = due or route[: facts.starts_at_home and saw_home]
    return any(g.after.snapshots for g in here) and not all(_was_shown(label, here) for label in due)


def _was_shown(label: str, here: Sequence[Gesture]) -> bool:
    return any(label in gesture.label or gesture.after.shows(label) for gesture in here)


def _is_replaced(old: SiteFacts, new: SiteFacts) -> bool:
    """Whether runs have since come to all of a card's goals by other ways, and none by its own."""
    if old.warns or new.warns or old.host != new.host or not old.shown_at or len(new.shown_at) < AGREEMENT:
        return False
    goals = {route[-1] for route in new.labels if route[1:]}
    return new.shown_at[-1] > old.shown_at[0] and all(route[-1] in goals for route in old.labels)


def _is_within(short: SiteFacts, long: SiteFacts) -> bool:
    """Whether another card has all of its labels, or the address to which its search box leads."""
    ours, theirs = ({label for route in facts.labels for label in route} for facts in (short, long))
    is_a_search = len(ours) == 1 and routes.is_a_search(*ours) and any(WORDS in pattern for pattern in long.patterns)
    return (is_a_search or set() < ours < theirs) and short.host == long.host and not (short.warns or long.warns)


def _is_for_another_part(offer: Offer[SiteFacts], offers: Sequence[Offer[SiteFacts]]) -> bool:
    """Whether the task names another of the host's products, or clearly reads like that one's addresses."""
    products = [o for o in offers if o.facts.host == offer.facts.host and o.facts.part not in ("", *SEARCHES)]
    if offer not in products:
        return False
    asked = stems(offer.task.replace(offer.facts.host, ""))
    wanted = {other.facts.part for other in products if stems(other.facts.part) & asked}
    if not wanted:
        mapped = [other for other in products if other.facts.patterns]
        own = max((other.similarity for other in mapped if other.facts.part == offer.facts.part), default=1.0)
        wanted = {
            other.facts.part for other in mapped if other.is_relevant and other.similarity >= own + _CLEARLY_NEARER
        }
    return bool(wanted) and offer.facts.part not in wanted
