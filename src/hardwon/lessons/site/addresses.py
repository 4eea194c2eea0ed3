"""The URL patterns of one part of a site: those that skip steps, and those that are dead ends.

Both are on one card, so that a pattern which stops working, or starts to, changes what the card says.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hardwon.calls.browser.pages import Page, Wall
from hardwon.calls.browser.visit import ON_AN_ELEMENT, Gesture, same_page
from hardwon.ids import digest
from hardwon.lessons.site import urls
from hardwon.lessons.site.seals import opened, tag
from hardwon.lessons.site.stay import AGREEMENT, WALLS, Observation, Seen, Stay, Tip, tasks, wall_met
from hardwon.lessons.site.urls import SLOT, Parameter, Segment, is_word, shape
from hardwon.privacy.lexicon import is_everyday, words

_MOST_ADDRESSES, _MOST_PARTS, _MOST_PATTERNS, _MOST_PARAMETERS = 8, 16, 6, 6
_DOES_SOMETHING = re.compile(
    r"\b(?:delete|remove|cancel|confirm(?:ation)?|(?:log|sign) ?out|unsubscribe|approve|add to|success|thanks?)\b"
)


@dataclass(frozen=True)
class Address:
    path: tuple[Segment, ...]
    query: tuple[Parameter, ...] = ()
    wall: Wall | None = None
    said: tuple[int, ...] = ()
    """The positions of the segments that have a slot, or a word of the task."""
    slash: bool = False
    """Whether the path ends in one."""
    given: bool = False
    """Whether the task names the URL."""
    opened: bool = False
    """Whether the agent opened the URL itself."""
    detour: bool = False
    """Whether it only shows that the page is there."""


@dataclass(frozen=True, kw_only=True)
class Addresses(Seen):
    addresses: tuple[Address, ...]


def find(stay: Stay) -> Iterator[Observation[Addresses]]:
    parts: dict[tuple[str, str], dict[Address, int]] = defaultdict(dict)
    on_the_way = {id(gesture) for leg in stay.legs for gesture in leg}
    deeds = [gesture for gesture in stay.gestures if gesture.verb != "look" or gesture.after.snapshots]
    for gesture, following in zip(deeds, [*deeds[1:], None], strict=False):
        for page, wall in _arrivals(gesture, following):
            if address := _address(stay, gesture, page, wall, is_detour=id(gesture) not in on_the_way):
                parts[page.host, urls.part_of(page, stay.discretion)].setdefault(address, gesture.index)
    for (host, part), addresses in list(parts.items())[:_MOST_PARTS]:
        kept = tuple(sorted(addresses, key=lambda address: address.detour)[:_MOST_ADDRESSES])
        detail = Addresses(host=host, addresses=kept)
        yield Observation(digest(part), detail, tuple(addresses[address] for address in kept), part)


def _arrivals(gesture: Gesture, following: Gesture | None) -> Iterator[tuple[Page, Wall | None]]:
    """The addresses that a gesture shows to lead somewhere, or nowhere."""
    landed, wall = gesture.after, wall_met(gesture)
    if gesture.verb == "open":
        asked = Page(gesture.text)
        is_given_up = not landed.confirmed and following is not None and following.verb == "open"
        is_sent_home = urls.segments_of(asked) and not urls.segments_of(landed)
        if wall or (gesture.worked and not is_given_up and not is_sent_home):
            yield asked, wall
        if gesture.worked and not landed.wall and not same_page(asked.url, landed.url):
            yield landed, None
    elif gesture.verb in ON_AN_ELEMENT and gesture.worked and gesture.moved:
        is_posted = "?" not in landed.url and gesture.element and gesture.element.role in ("button", "textbox")
        if wall == "missing" or (not wall and not (is_posted and not _has_typed_path(gesture))):
            yield landed, wall


def _has_typed_path(gesture: Gesture) -> bool:
    return gesture.verb == "type" and not set(words(gesture.text)).isdisjoint(words(gesture.after.address.path))


def _address(stay: Stay, gesture: Gesture, page: Page, wall: Wall | None, *, is_detour: bool) -> Address | None:
    def sealed(piece: str) -> str:
        return stay.seal(piece, page) if is_word(piece) else piece

    path = urls.path_of(page, stay.discretion)
    query = [] if wall or page.wall else urls.query_of(page, stay.discretion)
    fixed = [*(piece for segment in path or () for piece in segment), *(f"{p.name} {p.value}" for p in query)]
    if path is None or not page.host or _DOES_SOMETHING.search(" ".join(words(" ".join(fixed)))):
        return None
    texts = ["".join(segment) for segment in path]
    return Address(
        tuple(tuple(map(sealed, segment)) for segment in path),
        tuple(Parameter(sealed(each.name), sealed(each.value)) for each in query),
        wall,
        said=tuple(n for n, text in enumerate(texts) if SLOT.search(text) or stay.discretion.is_said(text)),
        slash=page.address.path.endswith("/") and not page.address.fragment,
        given=stay.discretion.gives(page.url),
        opened=gesture.verb == "open",
        detour=is_detour and not any(each.value == urls.WORDS for each in query),
    )


class _Case(NamedTuple):
    age: int
    seen: Addresses
    address: Address


class _Pattern(NamedTuple):
    path: tuple[str, ...]
    cases: list[_Case]

    @property
    def text(self) -> str:
        return "/" + "/".join(self.path) + "/" * bool(self.path and self.cases[0].address.slash)

    @property
    def tasks(self) -> int:
        return _tasks(self.cases)

    @property
    def has_slots(self) -> bool:
        return bool(SLOT.search(self.text))

    def fits(self, address: Address) -> bool:
        """Compares with its latest case, wherever the pattern has no slot."""
        pairs = zip(self.path, self.cases[0].address.path, address.path, strict=False)
        same = (SLOT.search(text) or shape(ours) == shape(theirs) for text, ours, theirs in pairs)
        return len(address.path) == len(self.path) and all(same)


def advise(seen: Sequence[Addresses]) -> Tip | None:
    cases = [_Case(age, each, address) for age, each in enumerate(seen) for address in each.addresses]
    texts = opened(piece for case in cases for piece in _pieces(case.address))
    alive, dead = [case for case in cases if not case.address.wall], [case for case in cases if case.address.wall]
    patterns = [p for p in _patterns([c for c in alive if not c.address.detour], texts) if _still_works(p, cases)]
    told = {text: p for p in patterns if _is_particular(text := p.text + _query(p.cases, texts), p)}
    best = sorted(told, key=lambda text: (not SLOT.search(text), -told[text].tasks, len(text)))[:_MOST_PATTERNS]
    ends = [p for p in _patterns(dead, texts) if _is_a_dead_end(p, alive)][:2]
    warnings = [f"`{p.text}` leads to {WALLS[p.cases[0].address.wall or 'missing']}" for p in ends]
    if best:
        text = ", but ".join([f"you can go straight to {' or '.join(f'`{each}`' for each in best)}", *warnings[:1]])
        return Tip(f"{text}.", [case.seen for each in best for case in told[each].cases], patterns=tuple(best))
    shown_by = [case.seen for pattern in ends for case in pattern.cases]
    return (
        Tip(", and ".join(warnings) + ".", shown_by, "failure", patterns=tuple(p.text for p in ends)) if ends else None
    )


def _pieces(address: Address) -> Iterator[str]:
    pieces = [*(p for segment in address.path for p in segment), *(p for q in address.query for p in (q.name, q.value))]
    return filter(is_word, pieces)


def _tasks(cases: Sequence[_Case]) -> int:
    return tasks(case.seen for case in cases)


def _patterns(cases: Sequence[_Case], texts: dict[str, str]) -> Iterator[_Pattern]:
    for length in sorted({len(case.address.path) for case in cases}):
        for group in _groups([case for case in cases if len(case.address.path) == length], 0):
            columns = zip(*(case.address.path for case in group), strict=True)
            yield _Pattern(tuple(urls.common(column, texts) for column in columns), sorted(group, key=lambda c: c.age))


def _groups(cases: list[_Case], depth: int) -> Iterator[list[_Case]]:
    """Splits by each segment in turn. Those that tasks share are kept apart, and the rest become one slot."""
    if _tasks(cases) < AGREEMENT:
        return
    if depth == len(cases[0].address.path):
        yield cases
        return
    alike: dict[tuple[str, ...], list[_Case]] = defaultdict(list)
    for case in cases:
        alike[shape(case.address.path[depth])].append(case)
    shared = [group for key, group in alike.items() if _tasks(group) >= AGREEMENT and key != (urls.NAME,)]
    rest = [case for group in alike.values() if group not in shared for case in group]
    is_filled_by_tasks = _tasks([case for case in rest if depth in case.address.said]) >= AGREEMENT
    for group in shared:
        if is_filled_by_tasks and depth and all(depth in case.address.said for case in group):
            rest += group  # two tasks about one thing
        else:
            yield from _groups(group, depth + 1)
    if is_filled_by_tasks or _tasks(rest) > AGREEMENT:  # two pages alone do not make a family
        yield from _groups(rest, depth + 1)


def _query(cases: Sequence[_Case], texts: dict[str, str]) -> str:
    """The parameters of one recent URL that other tasks used too, so that they are known to go together."""
    uses: dict[str, list[tuple[_Case, str]]] = defaultdict(list)
    for case in cases:
        for each in case.address.query:
            uses[tag(each.name)].append((case, each.value))
    agreed = {name for name in uses if name in texts and _tasks([case for case, _ in uses[name]]) >= AGREEMENT}
    queries = [[tag(each.name) for each in case.address.query if tag(each.name) in agreed] for case in cases]
    names = max([query for query in queries if query][:3], key=len, default=[])
    values = {name: _value([value for _, value in uses[name]], texts) for name in names}
    kept = sorted(names, key=lambda name: values[name] != urls.WORDS)[:_MOST_PARAMETERS]
    pairs = [f"{texts[name]}={values[name]}" for name in names if name in kept]
    return "?" + "&".join(pairs) if pairs else ""


def _value(values: Sequence[str], texts: dict[str, str]) -> str:
    """A few values that nearly every task chose from are the site's settings."""
    usual = [(texts[value], count) for value, count in Counter(map(tag, values)).most_common(3) if value in texts]
    if sum(count for _, count in usual) < 0.75 * len(values):
        return urls.common([(value,) for value in values], texts).replace(urls.NAME, urls.VALUE)
    return usual[0][0] if len(usual) == 1 else f"<{'|'.join(sorted(text for text, _ in usual))}>"


def _is_particular(text: str, pattern: _Pattern) -> bool:
    """Not the home page, nor slots alone, nor an address that only the site can make up or that tasks bring along."""
    if not SLOT.search(text) and all(case.address.given for case in pattern.cases) and not is_everyday(text):
        return False
    is_made_up = urls.TOKEN in text and not any(case.address.opened for case in pattern.cases)
    return bool(words(SLOT.sub("", text))) and not is_made_up


def _still_works(pattern: _Pattern, cases: Sequence[_Case]) -> bool:
    """One dead end withdraws a fixed address. With a slot, it may have been a wrong name."""
    fitting = [case for case in cases if pattern.fits(case.address)]
    last_alive = min(case.age for case in fitting if not case.address.wall)
    return _tasks([case for case in fitting if case.age < last_alive]) < (AGREEMENT if pattern.has_slots else 1)


def _is_a_dead_end(pattern: _Pattern, alive: Sequence[_Case]) -> bool:
    """If different tasks have met the same wall there since it last worked."""
    last_alive = min((case.age for case in alive if pattern.fits(case.address)), default=None)
    wall = pattern.cases[0].address.wall
    since = [c for c in pattern.cases if c.address.wall == wall and (last_alive is None or c.age < last_alive)]
    return _tasks(since) >= AGREEMENT and (not pattern.path or _is_particular(pattern.text, pattern))
