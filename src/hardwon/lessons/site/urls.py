"""One run's URL with slots where its task's own values were, and the pattern that several such have in common."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from urllib.parse import parse_qsl, unquote

from hardwon.calls.browser.pages import Page
from hardwon.lessons.site.discretion import Discretion, is_search
from hardwon.lessons.site.seals import tag
from hardwon.privacy.lexicon import PEOPLE, is_everyday, words
from hardwon.privacy.orders import orders_in
from hardwon.privacy.origins import is_identifying_key, is_personal_key

WORDS, NAME, NUMBER, ID, VALUE, TOKEN = "<words>", "<name>", "<number>", "<id>", "<value>", "<token>"
SLOT = re.compile(r"<\w+>")
Piece = str
"""A word, a slot, or a mark between words."""
Segment = tuple[Piece, ...]

_UNSHARED = "<unshared>"
_MOST_SEGMENTS, _MOST_PIECES, _MOST_PARAMETERS = 8, 15, 12
_MARKS = frozenset("-_.,:~@+=!#")
_LOCALE = re.compile(r"[a-z]{2}(?:[-_][a-zA-Z]{2})?")
_PARAMETER = re.compile(r"[A-Za-z_][\w.\[\]-]{0,39}")
_TRACKS = re.compile(r"utm_\w+|\w*clid|ref_?|referr?er|_\w+|\w*(?:session|token|csrf|nonce|signature)\w*|sid", re.I)


@dataclass(frozen=True)
class Parameter:
    name: Piece
    value: Piece


def is_word(piece: Piece) -> bool:
    return piece not in _MARKS and not SLOT.fullmatch(piece)


def segments_of(page: Page) -> list[str]:
    """A fragment that begins with a slash is the route of a single-page application."""
    address = page.address
    route = f"/#{address.fragment.partition('?')[0]}" if re.match("!?/", address.fragment) else ""
    return [unquote(segment) for segment in (address.path + route).split("/") if segment]


def path_of(page: Page, discretion: Discretion) -> list[Segment] | None:
    segments = segments_of(page)
    if len(segments) > _MOST_SEGMENTS:
        return None
    return [_segment(segments, n, discretion) for n in range(len(segments))]


def part_of(page: Page, discretion: Discretion) -> str:
    """The first segment after any locale, if it is in everyday words. Another may be an owner's name."""
    path = ["".join(segment) for segment in path_of(page, discretion) or ()]
    first = next((text for text in path if not _LOCALE.fullmatch(text) and not text.startswith("#")), "")
    return first if is_everyday(first) and not SLOT.search(first) else ""


def query_of(page: Page, discretion: Discretion) -> list[Parameter]:
    pairs = dict(parse_qsl(page.address.query or page.address.fragment.partition("?")[2]))
    named = [name for name in pairs if _PARAMETER.fullmatch(name) and not _TRACKS.fullmatch(name)]
    found = [Parameter(name, _value(name, pairs[name], discretion)) for name in named if not _gives_orders(name)]
    found = [parameter for parameter in found if parameter.value != TOKEN]
    kept = sorted(found, key=lambda parameter: parameter.value != WORDS)[:_MOST_PARAMETERS]
    return [parameter for parameter in found if parameter in kept]


def _segment(path: Sequence[str], n: int, discretion: Discretion) -> Segment:
    text, before = path[n], path[n - 1] if n else ""
    pieces = re.findall(r"[^\W_]+|.", text)
    is_somebody = before.lower() in {"u", "people", *(f"{kind}s" for kind in PEOPLE)} and text not in ("new", "search")
    is_somebody |= (before.lower() in PEOPLE and not is_everyday(text)) or text[0] in "@~"
    is_odd = len(pieces) > _MOST_PIECES or not all(piece.isalnum() or piece in _MARKS for piece in pieces)
    if is_somebody or is_odd or _slot(text, discretion) == TOKEN or _gives_orders(text):
        return (_slot(text, discretion),)
    own = [at for at, piece in enumerate(pieces) if piece.isalnum() and discretion.is_the_tasks(piece, "/".join(path))]
    if not own:
        return tuple(pieces)
    return (*pieces[: own[0]], _slot("".join(pieces[own[0] : own[-1] + 1]), discretion), *pieces[own[-1] + 1 :])


def _value(name: str, value: str, discretion: Discretion) -> Piece:
    if is_search(name) and not value.isdigit():
        return WORDS
    is_code = value.isdigit() and len(value) <= 2 and not discretion.is_said(value) and not discretion.is_typed(value)
    is_setting = re.fullmatch(r"[^\W\d_]+(?:[_-][^\W\d_]+){0,2}", value) and not is_identifying_key(name)
    is_setting = is_setting and not any(map(discretion.is_the_tasks, words(value))) and not _gives_orders(value)
    if (is_code or is_setting) and len(value) <= 30 and not is_personal_key(name):
        return value
    return _slot(value, discretion, WORDS if discretion.is_said(value) else VALUE)


def _slot(text: str, discretion: Discretion, otherwise: str = NAME) -> str:
    found = re.findall(r"[^\W_]+", text)
    if found and all(map(str.isdigit, found)):
        return NUMBER
    if any(map(discretion.is_typed, found)):
        return WORDS
    mixed = [word for word in found if not word.isalpha() and not word.isdigit()]
    if sum(map(len, mixed)) >= 14 and not discretion.is_said(text):
        return TOKEN
    return ID if mixed and len(found) == 1 else otherwise


def _gives_orders(text: str) -> bool:
    return bool(orders_in(" ".join(words(text))))


def shape(segment: Segment) -> tuple[str, ...]:
    """Equal for sealed segments that say the same."""
    return tuple(tag(piece) if is_word(piece) else NAME if SLOT.fullmatch(piece) else piece for piece in segment)


def common(segments: Sequence[Segment], texts: dict[str, str]) -> str:
    """How all of them begin and end, with a slot for the rest."""
    opened = [
        [texts.get(tag(piece), _UNSHARED) if is_word(piece) else piece for piece in segment] for segment in segments
    ]
    start = list(_shared(opened))
    if all(pieces == start for pieces in opened):
        return "".join(start)
    end = list(_shared([pieces[len(start) :][::-1] for pieces in opened]))[::-1]
    slots = [[p for p in pieces[len(start) : len(pieces) - len(end)] if SLOT.fullmatch(p)] for pieces in opened]
    kinds = {kind for found in slots for kind in found}
    slot = next((kind for kind in (TOKEN, WORDS, NAME, VALUE, ID, NUMBER) if kind in kinds), NAME)
    return "".join([*_from_a_mark(start[::-1])[::-1], slot, *_from_a_mark(end)])


def _shared(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    columns = takewhile(lambda c: len(set(c)) == 1 and not SLOT.fullmatch(c[0]), zip(*rows, strict=False))
    return (column[0] for column in columns)


def _from_a_mark(affix: list[str]) -> list[str]:
    return affix if affix[:1] and affix[0] in _MARKS and len(affix) > 1 else []
