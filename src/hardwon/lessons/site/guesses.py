"""Sites on which guessing an address fails, and the link that leads on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hardwon.lessons.site.seals import Sealed, opened, tag
from hardwon.lessons.site.stay import AGREEMENT, Observation, Seen, Stay, Tip, quoted, tasks, wall_met
from hardwon.lessons.site.urls import segments_of

_RECENT = 6


@dataclass(frozen=True, kw_only=True)
class WrongGuess(Seen):
    link: Sealed
    """Empty where the run found its way by another guess, or not at all."""


def find(stay: Stay) -> Iterator[Observation[WrongGuess]]:
    guessed = [
        g for g in stay.gestures if g.verb == "open" and segments_of(g.after) and not stay.discretion.gives(g.text)
    ]
    wrong = [gesture for gesture in guessed if wall_met(gesture) == "missing"]
    for host in dict.fromkeys(gesture.after.host for gesture in wrong):
        steps = [gesture.index for gesture in wrong if gesture.after.host == host]
        later = [
            g for leg in stay.legs for g in leg if g.index > steps[-1] and g.after.host == host and not g.after.wall
        ]
        way_on = next((g for g in later if g.verb != "open" or g in guessed), None)
        label = stay.label(way_on) if way_on and way_on.verb == "click" and not stay.failed else ""
        link = stay.seal(label, way_on.before) if label and way_on else ""
        yield Observation("", WrongGuess(host=host, link=link), tuple(steps[:8]))


def advise(seen: Sequence[WrongGuess]) -> Tip | None:
    texts = opened(each.link for each in seen)
    for latest in seen[:_RECENT]:
        agreeing = [each for each in seen[:_RECENT] if tag(each.link) == tag(latest.link)]
        if tasks(agreeing) >= AGREEMENT and (label := texts.get(tag(latest.link))):
            text = f"guessed addresses were not found. The link {quoted(label)} led on."
            return Tip(text, agreeing, "failure", labels=((label,),))
    return None
