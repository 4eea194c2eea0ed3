"""What stands in the way on a site, and the button that clears it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hardwon.calls.browser.obstacles import is_consent
from hardwon.ids import digest
from hardwon.lessons.site.seals import Sealed, opened, tag, tag_of
from hardwon.lessons.site.stay import AGREEMENT, Observation, Seen, Stay, Tip, quoted, tasks

ANSWERS = "covered element"
_ESCAPE = "Escape"


@dataclass(frozen=True, kw_only=True)
class Dialog(Seen):
    is_consent: bool
    label: Sealed = ""
    proven: str = ""
    """The label in the open, where it is nothing but words of consent and an error showed that it was needed."""
    missed: tuple[str, ...] = ()
    """The tags of labels that were tried and were not there."""


def find(stay: Stay) -> Iterator[Observation[Dialog]]:
    """A site has one consent dialog, whatever its button says, so a new label takes the old one's card."""
    missed = tuple(tag_of(label) for gesture in stay.missed if (label := stay.label(gesture)))
    for obstacle in stay.obstacles:
        click, blocked = obstacle.gesture, obstacle.blocked
        said = (
            click.label
            if is_consent(click.label)
            else stay.label(click) or click.label.strip() * (len(click.label) == 1)
        )
        if label := _ESCAPE if click.verb == "press" else said:
            detail = Dialog(
                host=click.before.host,
                is_consent=obstacle.is_consent,
                label=stay.seal(label),
                proven=label if blocked and is_consent(label) else "",
                missed=missed,
            )
            steps = (blocked.index, click.index) if blocked else (click.index,)
            yield Observation(_key(label, obstacle.is_consent), detail, steps)
    for gesture in stay.missed:
        if label := stay.label(gesture):
            detail = Dialog(host=gesture.before.host, is_consent=is_consent(label), missed=missed)
            yield Observation(_key(label, detail.is_consent), detail, (gesture.index,))


def _key(label: str, is_about_consent: bool) -> str:
    return "consent" if is_about_consent else digest(label.casefold())


def advise(seen: Sequence[Dialog]) -> Tip | None:
    """Of the labels that tasks agree on, the one that they did most recently."""
    texts = opened(each.label for each in seen)
    gone: set[str] = set()
    users: dict[str, list[Dialog]] = {}
    for each in seen:
        label = tag(each.label)
        if label and (label in users or label not in gone):
            users.setdefault(label, []).append(each)
            if each.proven or (label in texts and tasks(users[label]) >= AGREEMENT):
                return _tip(each.proven or texts[label], [s for s in seen if tag(s.label) == label])
        gone.update(each.missed)
    return None


def _tip(label: str, seen: Sequence[Dialog]) -> Tip:
    deed = "press Escape" if label == _ESCAPE else f"click {quoted(label)}"
    dialog = "the consent dialog" if seen[0].is_consent else "the dialog that gets in the way"
    return Tip(f"{deed} first, to clear {dialog}.", seen, labels=((label,),), answers=ANSWERS)
