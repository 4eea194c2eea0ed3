"""Tells a click that only gets a dialog out of the way from one that does the task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hardwon.calls.browser.visit import ON_AN_ELEMENT, Gesture, is_covered

_ANSWERS = (
    r"accept|agree|allow|consent|reject|decline|deny|refuse|understand|akzeptieren|zustimmen|ablehnen|accepter|refuser"
    r"|aceptar|rechazar|accetta|rifiuta|aceitar|accepteren|\u540c\u610f\w{0,3}|\u043f\u0440\u0438\u043d\u044f\u0442\u044c"
)
_BESIDE_AN_ANSWER = (
    r"i|j|yes|ok|all|alle|alles|tout|todo|todas|tutti|tutto|and|to|the|use|only|continue|close|proceed|without"
    r"|accepting|necessary|essential|optional|additional|recommended|strictly|non|cookies?|btn|button|handler"
)
_CONSENT = re.compile(rf"(?:(?:{_BESIDE_AN_ANSWER}) )*(?:{_ANSWERS})(?: (?:{_BESIDE_AN_ANSWER}|{_ANSWERS}))*")
_ONLY_NECESSARY = re.compile(
    r"(?:\w+ ){0,2}(?:only (?:necessary|essential)|(?:necessary|essential)(?: cookies)? only)\b.*"
)
_DISMISSAL = re.compile(
    r"(?:close|hide)(?: \w+){0,2} (?:dialog|modal|pop ?up|banner|overlay|message|notice)|close|dismiss(?: \w+){0,4}"
    r"|(?:ok )?got it|no thanks?(?: you)?|not now|maybe later|continue as (?:a )?guest"
    r"|stay on (?:\w+ ){1,2}site|x|\u00d7"
)
_ABOUT_CONSENT = re.compile(r"cookie|consent|gdpr|your privacy", re.I)
_REACH = 8


@dataclass(frozen=True)
class Obstacle:
    gesture: Gesture
    """The click, or the press of Escape, that cleared it."""
    is_consent: bool
    blocked: Gesture | None
    """An action that it made fail, and that worked afterwards."""


def is_consent(label: str) -> bool:
    """Whether a label is made of the words with which one answers a request for consent, and of no others."""
    return bool(_CONSENT.fullmatch(_plain(label)))


def is_dismissal(label: str) -> bool:
    plain = _plain(label)
    return is_consent(label) or bool(_DISMISSAL.fullmatch(plain) or _ONLY_NECESSARY.fullmatch(plain))


def obstacles(gestures: Sequence[Gesture]) -> list[Obstacle]:
    found = []
    deeds = [g for g in gestures if g.verb in (*ON_AN_ELEMENT, "open") or g.text.lower() == "escape"]
    is_untouched = True  # whatever is in the way was not brought up by the agent
    for n, deed in enumerate(deeds):
        if not deed.worked:
            continue
        blocked = _unblocked(deed, deeds[max(0, n - 1) : n], deeds[n + 1 : n + _REACH])
        if (deed.verb == "press" and blocked) or (deed.verb == "click" and (blocked or _clears(deed, is_untouched))):
            found.append(Obstacle(deed, _is_about_consent(deed, blocked), blocked))
        else:
            is_untouched = deed.verb == "open" or deed.moved
    return found


def _unblocked(deed: Gesture, before: Sequence[Gesture], after: Sequence[Gesture]) -> Gesture | None:
    """The action that failed just before, if something lay over its element and it is the next to be tried."""
    failed = next((g for g in before if not g.worked and g.verb != "open" and not _same_target(g, deed)), None)
    if failed and after and after[0].worked and _same_target(after[0], failed) and not deed.moved:
        return failed if is_covered(failed.error) or is_dismissal(deed.label) else None
    return None


def _same_target(one: Gesture, other: Gesture) -> bool:
    return one.label == other.label if one.label and other.label else bool(one.ref) and one.ref == other.ref


def _clears(click: Gesture, is_untouched: bool) -> bool:
    if click.element is None or click.element.role in ("checkbox", "radio", "switch"):
        return False
    label, dialog = click.label, click.element.dialog
    if _ABOUT_CONSENT.search(f"{label} {dialog}") and (is_dismissal(label) or re.search(_ANSWERS, label.lower())):
        return True
    if is_consent(label):  # "Accept" may as well answer an invitation
        return _page_asks_consent(click) or (is_untouched and not click.before.snapshots and not click.moved)
    is_gone = click.after.snapshots[:1] != click.before.snapshots[:1] and not click.after.shows(label)
    return is_untouched and not click.moved and (is_dismissal(label) or (bool(dialog) and is_gone))


def _page_asks_consent(click: Gesture) -> bool:
    return " all" in click.label.lower() or any(map(_ABOUT_CONSENT.search, click.before.snapshots[:1]))


def _is_about_consent(click: Gesture, blocked: Gesture | None) -> bool:
    around = [click.label, click.element.dialog if click.element else "", (blocked and blocked.error) or ""]
    return any(map(_ABOUT_CONSENT.search, around)) or is_consent(click.label)


def _plain(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|\u00d7", label[:100].lower()))
