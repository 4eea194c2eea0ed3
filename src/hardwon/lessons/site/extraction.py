"""How a site's pages are read: round snapshots that are too large, and by which selectors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from hardwon.calls.browser.visit import Gesture
from hardwon.lessons.site.seals import Sealed, opened, tag
from hardwon.lessons.site.stay import AGREEMENT, Observation, Seen, Stay, Tip, tasks
from hardwon.privacy.lexicon import words
from hardwon.traces.model import Step
from hardwon.traces.values import as_text

Way = Literal["grep", "find", "script"]

ANSWERS = "snapshot too large"
_REACH, _MOST_SELECTORS = 5, 4
_TOO_LARGE = re.compile(
    r"too (?:large|long|big)|exceeds (?:the )?maximum|(?:output|response|snapshot) (?:was )?truncated", re.I
)
_SAVED_AS = re.compile(r"saved to:? \S*?([\w-]+\.\w+)(?!\S*/)")
_GREPS = re.compile(r"\b(?:e?grep|rg)\b", re.I)
_QUERY = re.compile(r"""(?:querySelector(?:All)?|locator|\$\$?(?:eval)?)\(\s*(["'`])(.{1,200}?)\1""")
_COMPOUND = re.compile(r"""[a-z]*(?:[.#][A-Za-z][\w-]{2,40}){1,2}(?=$|[ >])|[a-z]*\[data-[\w-]+="?[A-Za-z_-]+"?\]""")
_NOTHING = re.compile(
    r"""\W*(?:null|undefined|none|false|0|)\W*|\W*(?:no|not) [\w ]{1,40}\W*|.{0,40}not found\W*""", re.I
)
_WAYS: dict[Way, str] = {
    "grep": "filter it with `grep`",
    "find": "search it with the tool that finds text",
    "script": "read the part you need with a script",
}


@dataclass(frozen=True, kw_only=True)
class Extraction(Seen):
    ways: tuple[Way, ...]
    """What got round a snapshot that was too large."""
    selectors: tuple[Sealed, ...] = ()


def find(stay: Stay) -> Iterator[Observation[Extraction]]:
    steps = stay.trace.steps
    by_index = {gesture.index: gesture for gesture in stay.gestures}
    for look in stay.gestures:
        result = (steps[look.index].result or "")[:400]
        if look.verb == "look" and is_too_large(result):
            later = range(look.index + 1, min(look.index + 1 + _REACH, len(steps)))
            ways = {n: way for n in later if (way := _way(steps[n], by_index.get(n), result))}
            if ways:
                detail = Extraction(host=look.after.host, ways=tuple(sorted(set(ways.values()))))
                yield Observation("size", detail, (look.index, *ways))
    scripts = [g for g in stay.gestures if g.verb == "script" and _found_something(steps[g.index])]
    for host in dict.fromkeys(script.after.host for script in scripts):
        used = {each: s.index for s in scripts if s.after.host == host for each in _selectors(s.text, stay)}
        if used:
            selectors = tuple(map(stay.seal, list(used)[:12]))
            yield Observation("selectors", Extraction(host=host, ways=(), selectors=selectors), tuple({*used.values()}))


def is_too_large(result: str) -> bool:
    return bool(_TOO_LARGE.search(result[:120]))


def _way(step: Step, gesture: Gesture | None, notice: str) -> Way | None:
    if not _found_something(step) or is_too_large(step.result or ""):
        return None
    call, saved = f"{step.tool} {as_text(step.arguments)}", _SAVED_AS.search(notice)
    if gesture and gesture.verb in ("script", "read"):
        return "script" if gesture.verb == "script" else "find" if "find" in words(step.tool) else None
    return "grep" if _GREPS.search(call) and (gesture or (saved and saved[1] in call)) else None


def _found_something(step: Step) -> bool:
    result = step.result or ""
    fenced = re.search(r"```json\n(.*?)\n```|### Result\n(.*?)(?:\n###|\Z)", result[:1000], re.S)
    answer = (fenced[1] or fenced[2] or "") if fenced else result[:200]
    return step.succeeded and not _NOTHING.fullmatch(answer[:200])


def _selectors(script: str, stay: Stay) -> Iterator[str]:
    """The outermost name of each. One of several alternatives is not known to have matched."""
    for _, selector in _QUERY.findall(script[:8000]):
        compound = None if "," in selector else _COMPOUND.match(selector)
        names = re.findall(r"[^\W_]+", compound[0]) if compound else []
        if compound and stay.discretion.label(" ".join(names)) and not any(map(stay.discretion.is_the_tasks, names)):
            yield compound[0]


def advise(seen: Sequence[Extraction]) -> Tip | None:
    if seen[0].ways:
        ways = [said for way, said in _WAYS.items() if any(way in each.ways for each in seen)]
        text = f"a page's snapshot can be too large to return. Instead, {', or '.join(ways)}."
        return Tip(text, seen, answers=ANSWERS) if tasks(seen) >= AGREEMENT else None
    texts = opened(selector for each in seen for selector in each.selectors)
    users = {name: [each for each in seen if name in map(tag, each.selectors)] for name in texts}
    best = sorted(texts, key=lambda name: (-tasks(users[name]), texts[name]))[:_MOST_SELECTORS]
    if not best:
        return None
    selectors = [texts[name] for name in best]
    text = f"a script found what it needed under {' or '.join(f'`{each}`' for each in selectors)}."
    return Tip(text, [each for name in best for each in users[name]])
