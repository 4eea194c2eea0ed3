"""The lines that scratch scripts need: what the edits of several tasks to their own scripts have in common."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hardwon.calls import symptoms
from hardwon.calls.language import Failure
from hardwon.calls.signature import fits
from hardwon.ids import digest
from hardwon.lessons import script_lines, tallies
from hardwon.lessons.episodes import following
from hardwon.lessons.kind import LessonKind, pays_its_way
from hardwon.lessons.model import Advice, Facts, Guess, Judgement, Lesson, LessonKey, Offer, Sighting, Surroundings
from hardwon.lessons.run import Move, Run
from hardwon.lessons.script_lines import Line
from hardwon.lessons.site import seals
from hardwon.privacy.say_so import needs_a_person
from hardwon.traces.call import Call

_SHOWN = 3
# These say what is wrong with a value. Two of them are one mistake only if they are about the same name.
_ABOUT_A_VALUE = re.compile(r"(?:Attribute|Import|Index|Key|Name|Reference|Type|UnboundLocal|Value)Error\b")
# A name this deep is a library's, which no task has made up.
_IN_A_LIBRARY = re.compile(r"(?<![\w./])([a-z]\w*)(?:\.[A-Za-z_]\w*){3}")


@dataclass(frozen=True, kw_only=True)
class ScriptDetail:
    tool: str
    quotation: str
    shape: str
    added: tuple[Line, ...]
    had: tuple[str, ...] = ()
    """The gists of the calls that the script had when it failed."""
    named: str = ""
    """The gist of a call that the error itself asks for."""
    held: str = ""
    wasted: int = 2
    topic: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ScriptFacts(Facts):
    quotation: str = ""
    call: str = ""
    shape: str = ""
    gists: tuple[str, ...] = ()
    cures: tuple[tuple[str, ...], ...] = ()
    """The gists that go together. Any one of these will do."""


class Scripts(LessonKind[ScriptDetail, ScriptFacts]):
    family = "script"
    detail_type, facts_type = ScriptDetail, ScriptFacts
    is_about_an_error = holds_for_any_task = True

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[ScriptDetail]]:
        shapes = [_skeleton_of(move) for move in run.moves]
        if not any(shapes):
            return
        texts = run.once(script_lines.scripts)
        for move, shape in zip(run.moves, shapes, strict=True):
            if shape and (by := _next_version(run, move, texts)) and shapes[by.index] != shape:
                earlier = [index for index in range(move.index) if shapes[index] == shape][-tallies.MAX_CITED :]
                detail = _detail(run, move, texts[move.index], texts[by.index], len(earlier))
                for scope in run.scopes_of(move) if detail.added and not _still_fails(move, by) else ():
                    yield Lesson(LessonKey(scope, self.family, shape), detail, (*earlier, move.index, by.index))

    def advise(self, sightings: Sequence[Sighting[ScriptDetail]], scope: Surroundings) -> Advice | Guess:
        cures = _cures(_agreed(sightings), sightings)
        gists = list(dict.fromkeys(gist for cure in cures for gist in cure))
        theirs = [s for s in sightings if any(line.gist in gists for line in s.detail.added)] or sightings
        latest = theirs[0].detail
        quotation = _common_quotation([sighting.detail.quotation for sighting in theirs])
        likeliest = sorted(latest.added, key=lambda line: not line.is_tied)[:_SHOWN]
        ways = [_shown(cure, theirs) for cure in cures] or [[line.outline for line in likeliest]]
        needed = ", or else ".join(map(tallies.listed, ways))
        text = f'{latest.tool}: a script fails here with "{quotation}" unless it has {needed}.'
        if not gists:
            return Guess(
                text, tallies.ONE_TASK if tallies.tasks(sightings) < 2 else "the tasks' edits single out no line"
            )
        facts = ScriptFacts(
            tool=latest.tool,
            quotation=quotation,
            call="a script",
            shape=latest.shape,
            gists=tuple(gists),
            cures=tuple(cures),
            held=next((sighting.detail.held for sighting in theirs if sighting.detail.held), ""),
            topic=tallies.topic(theirs),
            wasted=tallies.mean_wasted(theirs),
            seen_at=tallies.seen_at(sightings),
        )
        tally = tallies.share(len(theirs), len(sightings))
        return Advice("recovery", "success", text, f"script:{' '.join(sorted(gists))}", tally, facts, latest.shape)

    def credit(self, run: Run, facts: ScriptFacts) -> bool | None:
        texts = run.once(script_lines.scripts)
        for index in reversed(texts):
            if any(map(script_lines.gists(run, texts[index]).issuperset, facts.cures)):
                return _skeleton_of(run.moves[index]) != facts.shape
        return None

    def choose(
        self, offers: Sequence[Offer[ScriptFacts]], others: Sequence[Offer[Any]]
    ) -> Iterable[Offer[ScriptFacts]]:
        return {offer.facts.gists: offer for offer in reversed(offers) if pays_its_way(offer)}.values()

    def bears_out(self, facts: ScriptFacts, run: Run, failed: Move) -> bool:
        found = (lesson.detail for lesson in self.find(run, Judgement()) if failed.index in lesson.steps[:-1])
        return any(line.gist in facts.gists for detail in found for line in detail.added)

    def shapes(self, failure: Failure[Call]) -> Sequence[str]:
        return [_skeleton(failure)]

    def fit(self, facts: ScriptFacts, failure: Failure[Call]) -> float:
        """A missing module that the card's runs all named is that module's lesson, and no other's."""
        return 0.9 * (not symptoms.is_not_installed(facts.quotation) or fits(facts.quotation, failure.error.line))


def _skeleton_of(move: Move) -> str:
    if move.failure is None or not move.call.runs_own_code:
        return ""
    line = move.failure.error.line
    return (
        ""
        if symptoms.is_slip(line) or len(line.split()) < 3 or symptoms.is_missing_path(line)
        else _skeleton(move.failure)
    )


def _skeleton(failure: Failure[Call]) -> str:
    """An error without the names in it, which each task makes up anew."""
    line = failure.error.line[:300]
    kind, _, message = (
        line.partition(": ") if symptoms.is_exception(line) or "." in line.partition(": ")[0] else ("", "", line)
    )
    quoted = re.compile(r"""(?<!\w)(['"]).*?\1""")
    plain = re.findall(r"(?<![\w./-])[a-z]+(?![\w/-]|\.\w)", re.sub(r"(?<=: )\S+$", "", quoted.sub(" ", message)))
    about = [match[0] for match in quoted.finditer(message)][-1:] if _ABOUT_A_VALUE.match(kind) else []
    libraries = _IN_A_LIBRARY.findall(quoted.sub(" ", message))[:1]
    return digest("script", kind.rpartition(".")[2], plain[:12], about + libraries)


def _next_version(run: Run, failed: Move, texts: dict[int, list[str]]) -> Move | None:
    """The next run of the same script, or of one that is mostly the same."""
    before = set(texts[failed.index])
    for move in following(run, failed, 10):
        if move.index in texts and move.step.result is not None:
            is_same = (
                set(move.call.scripts) & set(failed.call.scripts)
                or len(before & set(texts[move.index])) * 2 > len(before)
                or set() < script_lines.gists(run, texts[failed.index]) < script_lines.gists(run, texts[move.index])
            )
            if is_same and not move.step.interrupted:
                return move
    return None


def _still_fails(failed: Move, later: Move) -> bool:
    """A script may catch the exception and print it, or stop at a slip before it gets that far."""
    assert failed.failure
    message = failed.failure.error.line.partition(": ")[2] or failed.failure.error.line
    return message in (later.step.result or "") or bool(
        later.failure and re.match(r"(?:Syntax|Indentation)Error", later.failure.error.line)
    )


def _detail(run: Run, failed: Move, before: list[str], after: list[str], attempts: int) -> ScriptDetail:
    assert failed.failure
    error, output = failed.failure.error, failed.failure.output
    missing = [name.partition(".")[0] for name in error.names if symptoms.is_not_installed(error.line)]
    # Doing without a module does not supply it. One that the script only names, the task has made up.
    gives_up = any(script_lines.imports(before, name) and not script_lines.imports(after, name) for name in missing)
    made_up = script_lines.defined_in(before) | {name for name in missing if not script_lines.imports(before, name)}
    added = () if gives_up else script_lines.added(run, before, after, failed.failure)
    return ScriptDetail(
        tool=failed.call.tool,
        quotation=re.sub(r"(?<!<)\b\w+", lambda word: "<name>" if word[0] in made_up else word[0], error.quotation),
        shape=_skeleton(failed.failure),
        added=added,
        had=script_lines.calls(run, before),
        named=next((line.gist for line in added if line.gist.endswith("(") and f"{line.gist})" in error.line), ""),
        held=needs_a_person(" ".join(line.text for line in added if line.text and line.text in output), [output]),
        wasted=2 * (1 + attempts),
        topic=run.topic,
    )


def _agreed(sightings: Sequence[Sighting[ScriptDetail]]) -> list[str]:
    """What different tasks added, a third of them at least, and what the error asked for. In a script's order."""
    tasks: dict[str, set[str]] = {}
    for sighting in sightings:
        for line in sighting.detail.added:
            tasks.setdefault(line.gist, set()).add(sighting.task)
    enough = max(2, tallies.tasks(sightings) / 3, max(map(len, tasks.values()), default=0) * 0.7)
    common = [gist for gist in tasks if len(tasks[gist]) >= enough]
    named = [sighting.detail.named for sighting in sightings if sighting.detail.named][:1]
    # A call or a setting says more than the values in it, and those more than the import that it needs.
    for sort in ("(=", "'"):
        if best := [gist for gist in common if gist[-1] in sort and not gist.startswith("import ")]:
            common = best
            break
    chosen = _likeliest({gist: len(tasks[gist]) for gist in common}, named, sightings)
    return [gist for gist in tasks if gist in (*chosen, *named)]


def _likeliest(tasks: dict[str, int], named: Sequence[str], sightings: Sequence[Sighting[ScriptDetail]]) -> list[str]:
    """As many as a card shows. Of lines that are equally likely it names all or none, lest it leave out the cure."""
    lines = [line for sighting in sightings for line in sighting.detail.added if line.gist in tasks]
    tied = {line.gist for line in lines if line.is_tied}
    # A module that is not found says nothing of where to find it, so there a routine line may be the cure.
    is_telling = tied and not symptoms.is_not_installed(sightings[0].detail.quotation)
    routine = {
        line.gist for line in lines if line.is_routine and (is_telling or line.gist.startswith("import "))
    } - tied
    in_vain = {gist for sighting in sightings for gist in sighting.detail.had}
    ranks = {
        gist: (gist not in named, not gist.endswith("("), gist in in_vain, gist not in tied, -count)
        for gist, count in tasks.items()
        if gist not in routine
    }
    too_many = sorted(ranks.values())[_SHOWN:]
    return [gist for gist, rank in ranks.items() if not too_many or rank < too_many[0]]


def _cures(gists: Sequence[str], sightings: Sequence[Sighting[ScriptDetail]]) -> list[tuple[str, ...]]:
    """Lines that tasks added together are one cure. Lines that different tasks added are alternatives."""
    added: dict[str, set[str]] = {}
    for sighting in sightings:
        added.setdefault(sighting.task, set()).update(line.gist for line in sighting.detail.added)
    counts = Counter(filter(None, (tuple(gist for gist in gists if gist in own) for own in added.values())))
    cures: list[tuple[str, ...]] = []
    for cure, _ in counts.most_common():
        if not set(cure) <= {gist for known in cures for gist in known}:
            cures.append(cure)
    return [cure for cure in cures if not any(set(cure) < set(other) for other in cures)]


def _shown(gists: Sequence[str], sightings: Sequence[Sighting[ScriptDetail]]) -> list[str]:
    """With their values where most tasks agree on those too."""
    shown = []
    for gist in gists:
        kept = {s.task: line for s in sightings for line in s.detail.added if line.gist == gist}.values()
        opened = seals.opened(line.sealed for line in kept)
        lines = [replace(line, text=opened.get(seals.tag(line.sealed), line.text)) for line in kept]
        text = tallies.commonest(line.text.replace('"', "'") for line in lines)
        same = [line.text for line in lines if line.text.replace('"', "'") == text]
        is_agreed = text and ((len(same) >= 2 and len(same) * 2 >= len(lines)) or "[..., " in text)
        shown.append(tallies.commonest(same if is_agreed else [line.outline for line in lines]))
    return list(dict.fromkeys(shown))


def _common_quotation(quotations: Sequence[str]) -> str:
    """The usual wording, with a placeholder for each word in which tasks differ."""
    usual = tallies.commonest(quotations)
    word = re.compile(r"<\w+>|[\w.]*\w")
    others = [set(word.findall(quotation)) for quotation in quotations]
    return word.sub(lambda m: m[0] if sum(m[0] in other for other in others) * 2 > len(others) else "<name>", usual)
