"""The lines that scratch scripts need: what the edits of several tasks to their own scripts have in common."""

import builtins
import keyword
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hardwon.calls import symptoms
from hardwon.calls.language import Failure
from hardwon.calls.signature import fits
from hardwon.ids import digest
from hardwon.lessons import tallies
from hardwon.lessons.episodes import following
from hardwon.lessons.kind import LessonKind, pays_its_way
from hardwon.lessons.model import Advice, Facts, Guess, Judgement, Lesson, LessonKey, Offer, Sighting, Surroundings
from hardwon.lessons.run import Move, Run
from hardwon.privacy.say_so import needs_a_person
from hardwon.traces.call import Call

_MAX_LINES, _MAX_LINE, _SHOWN = 30, 100, 3
# These say what is wrong with a value. Two of them are one mistake only if they are about the same name.
_ABOUT_A_VALUE = re.compile(r"(?:Attribute|Import|Index|Key|Name|Reference|Type|UnboundLocal|Value)Error\b")
_IMPORT = re.compile(r"(?:from \S+ )?import\b|.*\brequire\(")
_ASSIGNED = re.compile(r"""['"]?([A-Za-z_][\w.]*(?:\[['"]\w+['"]\])?)['"]?\s*(?:=(?!=)|:\s(?=\S))\s*""")
_CALLED = re.compile(r"([A-Za-z_][\w.]*)\(")
_DEFINED = re.compile(r"^(?:class|def|function)\s+(\w+)", re.M)
_ANY_SCRIPTS = frozenset([*dir(builtins), *keyword.kwlist, "log", "append", "format", "join", "exit", "print_exc"])


@dataclass(frozen=True)
class Line:
    gist: str
    """Equal for lines that do the same with other values."""
    outline: str
    """The line without its values."""
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class ScriptDetail:
    tool: str
    quotation: str
    shape: str
    added: tuple[Line, ...]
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


class Scripts(LessonKind[ScriptDetail, ScriptFacts]):
    family = "script"
    detail_type, facts_type = ScriptDetail, ScriptFacts
    is_about_an_error = holds_for_any_task = True

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[ScriptDetail]]:
        if not any(_skeleton_of(move) for move in run.moves):
            return
        texts = _scripts(run)
        for move in run.moves:
            if (shape := _skeleton_of(move)) and (by := _next_version(run, move, texts)) and _skeleton_of(by) != shape:
                earlier = [m.index for m in run.moves[: move.index] if _skeleton_of(m) == shape][-tallies.MAX_CITED :]
                detail = _detail(run, move, texts[move.index], texts[by.index], len(earlier))
                for scope in run.scopes_of(move) if detail.added and not _still_fails(move, by) else ():
                    yield Lesson(LessonKey(scope, self.family, shape), detail, (*earlier, move.index, by.index))

    def advise(self, sightings: Sequence[Sighting[ScriptDetail]], scope: Surroundings) -> Advice | Guess:
        gists = _agreed(sightings)
        theirs = [s for s in sightings if any(line.gist in gists for line in s.detail.added)] or sightings
        latest = theirs[0].detail
        quotation = _common_quotation([sighting.detail.quotation for sighting in theirs])
        lines = [_shown(gist, theirs) for gist in gists] or [line.outline for line in latest.added[:_SHOWN]]
        text = f'{latest.tool}: a script fails here with "{quotation}" unless it has {tallies.listed(lines)}.'
        if not gists:
            return Guess(
                text, tallies.ONE_TASK if tallies.tasks(sightings) < 2 else "the tasks' edits have nothing in common"
            )
        facts = ScriptFacts(
            tool=latest.tool,
            quotation=quotation,
            call="a script",
            shape=latest.shape,
            gists=tuple(gists),
            held=next((sighting.detail.held for sighting in theirs if sighting.detail.held), ""),
            topic=tallies.topic(theirs),
            wasted=tallies.mean_wasted(theirs),
            seen_at=tallies.seen_at(sightings),
        )
        tally = tallies.share(len(theirs), len(sightings))
        return Advice("recovery", "success", text, f"script:{' '.join(sorted(gists))}", tally, facts, latest.shape)

    def credit(self, run: Run, facts: ScriptFacts) -> bool | None:
        texts = _scripts(run)
        heeding = [m for m in run.moves if set(facts.gists) <= {_line(text).gist for text in texts.get(m.index, ())}]
        return _skeleton_of(heeding[-1]) != facts.shape if heeding else None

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
    return digest("script", kind.rpartition(".")[2], plain[:12], about)


def _scripts(run: Run) -> dict[int, list[str]]:
    """For each step that runs the run's own code, the lines that the code has had since it was last written whole."""
    files: dict[str, list[str]] = {}
    texts = {}
    for move in run.moves:
        for write in move.call.writes if move.ran or move.call.code else ():
            name = write.path.rpartition("/")[2]
            files[name] = [*(() if write.whole else files.get(name, ())), *_lines(write.text)]
        if move.call.runs_own_code:
            inline = _lines(move.call.script if "\n" in move.call.script else move.call.script.replace(";", "\n"))
            texts[move.index] = [*inline, *(line for name in move.call.scripts for line in files.get(name, ()))]
    return texts


def _lines(text: str) -> list[str]:
    stripped = (re.sub(r"\s+# .*", "", line).strip().rstrip(",;") for line in text.splitlines()[:400])
    return [line for line in stripped if line and not line.startswith(("#", "//"))]


def _next_version(run: Run, failed: Move, texts: dict[int, list[str]]) -> Move | None:
    """The next run of the same script, or of one that is mostly the same."""
    before = set(texts[failed.index])
    for move in following(run, failed, 10):
        if move.index in texts and move.step.result is not None:
            is_same = set(move.call.scripts) & set(failed.call.scripts) or len(
                before & set(texts[move.index])
            ) * 2 > len(before)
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
    error, old = failed.failure.error, {_line(text).gist for text in before}
    own = set(_DEFINED.findall("\n".join(after)))
    added = [_line(text, is_changed=_line(text).gist in old) for text in dict.fromkeys(after) if text not in before]
    added = [_fit_for_a_card(line, run) for line in added if line.gist and line.gist.rstrip("(") not in own]
    gives_up_the_module = symptoms.is_not_installed(error.line) and any(
        _IMPORT.match(text) and failed.failure.names(text.split()[1].partition(".")[0]) and text not in after
        for text in before
        if " " in text
    )
    kept = (
        ()
        if gives_up_the_module
        else tuple({line.gist: line for line in reversed(added) if line.outline}.values())[::-1][:_MAX_LINES]
    )
    made_up = re.compile("|".join(rf"\b{re.escape(name)}\b" for name in own) or "$^")
    return ScriptDetail(
        tool=failed.call.tool,
        quotation=made_up.sub("<name>", error.quotation),
        shape=_skeleton(failed.failure),
        added=kept,
        named=next((line.gist for line in kept if line.gist.endswith("(") and f"{line.gist})" in error.line), ""),
        held=needs_a_person(
            " ".join(line.text for line in kept if line.text and line.text in failed.failure.output),
            [failed.failure.output],
        ),
        wasted=2 * (1 + attempts),
        topic=run.topic,
    )


def _line(text: str, *, is_changed: bool = False) -> Line:
    """A line that only changes what a script had is the same in two tasks only if it is the same to the letter."""
    exact = text.replace('"', "'").replace(" ", "")
    if _IMPORT.match(text):
        return Line(f"import {exact}", text, text)
    called = next((name for name in _CALLED.findall(text) if name.rpartition(".")[2] not in _ANY_SCRIPTS), "")
    assigned = _ASSIGNED.match(text)
    if re.match(r"(?:print|assert|def|class|console\.\w+|raise|return)\b", text) or not (called or assigned):
        return Line("", "")
    # `x = f()` is a call, whatever x is called; `DEBUG = f()` and `a.b = f()` set something.
    if assigned and (not called or assigned[1].isupper() or not assigned[1].isidentifier()):
        gist, outline = f"{assigned[1]}=", f"{assigned[0]}..."
    else:
        gist, outline = f"{called.rpartition('.')[2]}(", f"{called}()" if f"{called}()" in text else f"{called}(...)"
    is_whole = len(text) <= _MAX_LINE and all(text.count(a) == text.count(b) for a, b in ("()", "[]", "{}"))
    return Line(f"= {digest(exact, length=10)}" if is_changed else gist, outline, text.rstrip(":") if is_whole else "")


def _fit_for_a_card(line: Line, run: Run) -> Line:
    def is_fit(text: str) -> bool:
        tokens = re.findall(r"\w+(?:[@-]\w+)*", text)
        is_private = any(run.privacy.is_personal(token) or "@" in token for token in tokens)
        is_given = not run.trusted and any(
            not run.privacy.may_name(t)
            or (run.privacy.was_given(t) and run.privacy.is_users_word(t))
            or t.lower() in run.privacy.held
            for t in tokens
        )
        return (
            len(text) <= _MAX_LINE
            and "`" not in text
            and not (is_private or is_given or re.search(r"/(?:home|Users)/", text))
        )

    return Line(line.gist, line.outline, line.text * is_fit(line.text)) if is_fit(line.outline) else Line("", "")


def _agreed(sightings: Sequence[Sighting[ScriptDetail]]) -> list[str]:
    """What different tasks added, a third of them at least, and what the error asked for. In a script's order."""
    tasks: dict[str, set[str]] = {}
    for sighting in sightings:
        for line in sighting.detail.added:
            tasks.setdefault(line.gist, set()).add(sighting.task)
    most = max(map(len, tasks.values()), default=0)
    enough = max(2, tallies.tasks(sightings) / 3, most * 0.7)
    named = [gist for gist in dict.fromkeys(sighting.detail.named for sighting in sightings) if gist]
    common = [gist for gist in tasks if len(tasks[gist]) >= enough]
    common = [gist for gist in common if not gist.startswith("import ")] or common
    ranked = sorted(common, key=lambda gist: (gist not in named, not gist.endswith("("), -len(tasks[gist])))[:_SHOWN]
    return [gist for gist in tasks if gist in (*ranked, *named[:1])]


def _shown(gist: str, sightings: Sequence[Sighting[ScriptDetail]]) -> str:
    """With its values where most tasks agree on those too."""
    lines = {sighting.task: line for sighting in sightings for line in sighting.detail.added if line.gist == gist}
    text = tallies.commonest(line.text.replace('"', "'") for line in lines.values())
    same = [line.text for line in lines.values() if line.text.replace('"', "'") == text]
    is_agreed = text and len(same) >= 2 and len(same) * 2 >= len(lines)
    return tallies.commonest(same) if is_agreed else tallies.commonest(line.outline for line in lines.values())


def _common_quotation(quotations: Sequence[str]) -> str:
    """The usual wording, with a placeholder for each word in which tasks differ."""
    usual = tallies.commonest(quotations)
    word = re.compile(r"<\w+>|[\w.]*\w")
    others = [set(word.findall(quotation)) for quotation in quotations]
    return word.sub(lambda m: m[0] if sum(m[0] in other for other in others) * 2 > len(others) else "<name>", usual)
