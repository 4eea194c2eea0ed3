"""Where things really are in a repository: paths that agents expect, and the ones that they then use."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from posixpath import basename, dirname, splitext
from typing import Any, Literal

from hardwon.calls import symptoms
from hardwon.calls.language import Failure
from hardwon.calls.registry import language_of
from hardwon.ids import digest
from hardwon.lessons import tallies
from hardwon.lessons.episodes import following
from hardwon.lessons.kind import LessonKind, pays_its_way
from hardwon.lessons.model import Advice, Facts, Guess, Judgement, Lesson, LessonKey, Offer, Sighting, Surroundings
from hardwon.lessons.run import Move, Run
from hardwon.traces.call import Call

_HORIZON = 8
_ALIKE = 0.75
_SHAPE = "missing path"


@dataclass(frozen=True, kw_only=True)
class PlaceDetail:
    mistake: Literal["name", "folder", "cd"]
    """The file has another name; or is in another folder; or the shell had been left in another folder."""
    tool: str
    wrong: str = ""
    right: str = ""
    file: str = ""
    """For `folder`: the file that was sought there. Empty when the folder itself was not found."""
    witnesses: int = 2
    """How many tasks have to agree: one where the error names the file, three where it is merely the next used."""
    wasted: int = 1
    topic: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PlaceFacts(Facts):
    wrong: tuple[str, ...] = ()
    right: str = ""


class Places(LessonKind[PlaceDetail, PlaceFacts]):
    family = "place"
    detail_type, facts_type = PlaceDetail, PlaceFacts
    is_about_an_error = holds_for_any_task = True

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[PlaceDetail]]:
        for move in run.moves if run.trusted else ():
            wrong = _missing_path(run, move)
            if wrong and (found := _left_elsewhere(run, move, wrong) or _found_elsewhere(run, move, wrong)):
                detail, by = found
                signature = digest(detail.mistake, detail.wrong if detail.mistake == "folder" else detail.right)
                for scope in run.scopes_of(move):
                    yield Lesson(
                        LessonKey(scope, self.family, signature), detail, tuple(sorted({move.index, by.index}))
                    )

    def advise(self, sightings: Sequence[Sighting[PlaceDetail]], scope: Surroundings) -> Advice | Guess:
        details = [sighting.detail for sighting in sightings]
        right = tallies.commonest([d.right for d in details if d.file] or [d.right for d in details if d.right] or [""])
        text = _WORDS[details[0].mistake](details, right)
        if (tasks := tallies.tasks(sightings)) < min(detail.witnesses for detail in details):
            return Guess(text, tallies.ONE_TASK if tasks == 1 else "two tasks may have gone on to that file by chance")
        facts = PlaceFacts(
            tool=details[0].tool,
            wrong=tuple(sorted({detail.wrong for detail in details} - {""})),
            right=right,
            topic=tallies.topic(sightings),
            wasted=tallies.mean_wasted(sightings),
            seen_at=tallies.seen_at(sightings),
        )
        return Advice("recovery", "success", text, f"place:{right}", tallies.runs(len(sightings)), facts, _SHAPE)

    def credit(self, run: Run, facts: PlaceFacts) -> bool | None:
        used = [(move, path) for move in run.moves for path in map(run.relative, move.call.paths) if path]
        if any(
            move.step.succeeded and move.call.effect == "look" and _is_within(path, facts.wrong) for move, path in used
        ):
            return False
        return any(_is_within(path, [facts.right]) for _, path in used) or None

    def choose(self, offers: Sequence[Offer[PlaceFacts]], others: Sequence[Offer[Any]]) -> Iterable[Offer[PlaceFacts]]:
        return filter(pays_its_way, offers)

    def bears_out(self, facts: PlaceFacts, run: Run, failed: Move) -> bool:
        found = (lesson.detail for lesson in self.find(run, Judgement()) if failed.index == lesson.steps[0])
        return any(detail.right == facts.right for detail in found)

    def shapes(self, failure: Failure[Call]) -> Sequence[str]:
        return [_SHAPE] if symptoms.is_missing_path(failure.error.line) else []

    def fit(self, facts: PlaceFacts, failure: Failure[Call]) -> float:
        sought = f"/{'/ /'.join([*_sought(failure), *failure.error.line.split()])}/"
        if any(f"/{wrong}/" in sought for wrong in facts.wrong):
            return 1.0
        # By many names, so the next task may think of yet another. If the right one is not found, the cause is another.
        is_guessed_at = len(facts.wrong) > 1 and f"/{facts.right}/" not in sought
        return 0.5 * (
            is_guessed_at and any(dirname(path).endswith(dirname(facts.right) or "\0") for path in _sought(failure))
        )


def _is_within(path: str, places: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{place}/") for place in places)


def _sought(failure: Failure[Call]) -> list[str]:
    paths = failure.call.paths
    named = [path for path in paths if path.removeprefix("./").rstrip("/.") in failure.output[:2000]]
    return named or list(paths if len(paths) == 1 and not failure.call.code else ())


def _missing_path(run: Run, move: Move) -> str | None:
    """Not one that the run makes itself, sooner or later."""
    if move.failure is None or not symptoms.is_missing_path(move.failure.output[:1000]):
        return None
    path = next(filter(None, map(run.relative, _sought(move.failure))), None)
    is_a_folder = move.failure.names("directory") and not symptoms.is_missing_thing(move.failure.output[:1000])
    return None if path is None or is_a_folder or basename(path) in run.reading.own_files else path


def _existing(run: Run) -> set[str]:
    """The paths that calls used with success, and the folders that they are in."""
    used = {path for move in run.moves if move.ran for path in map(run.relative, move.call.paths) if path}
    return used | {path[: cut.start()] for path in used for cut in re.finditer("/", path)}


def _left_elsewhere(run: Run, failed: Move, wrong: str) -> tuple[PlaceDetail, Move] | None:
    """A path that exists is not found from the folder that an earlier call changed to. Not every shell stays there."""
    entered = next((move for move in reversed(run.moves[: failed.index]) if move.call.enters and move.ran), None)
    is_relative = language_of(failed.call).runs_files and not any(path.startswith("/") for path in failed.call.paths)
    if not (entered and is_relative and run.root) or wrong not in run.once(_existing):
        return None
    later = following(run, failed, _HORIZON)
    # A message, or the answer to `pwd`, gives the folder away; or the same path works when it starts at the root.
    shown = re.compile(rf"{re.escape(run.root)}/(?:\S+/{re.escape(wrong)}|\S+\s*\Z)")
    is_shown = shown.search(failed.step.result or "") or any(
        shown.fullmatch(m.step.result or "") for m in later if m.call.action == "pwd"
    )
    from_the_root = (m for m in later if m.ran and (f"{run.root}/{wrong}" in m.call.paths or m.call.enters == run.root))
    by = next(from_the_root, failed if is_shown else None)
    return (
        (PlaceDetail(mistake="cd", tool=failed.call.tool, wasted=_wasted(run, failed, by) + (by is failed)), by)
        if by
        else None
    )


def _found_elsewhere(run: Run, failed: Move, wrong: str) -> tuple[PlaceDetail, Move] | None:
    assert failed.failure
    if wrong in run.once(_existing):
        return None
    later = [
        (m, path) for m in following(run, failed, _HORIZON) if m.ran for path in map(run.relative, m.call.paths) if path
    ]
    later = [(move, path) for move, path in later if basename(path) not in run.reading.own_files]
    rated = [(_likeness(failed.failure, wrong, path), -move.index, path) for move, path in later]
    likeness, index, right = max(rated, key=lambda found: found[:2], default=(0.0, 0, ""))
    by = run.moves[-index] if likeness else failed
    known: dict[str, Any] = {"tool": failed.call.tool, "wasted": _wasted(run, failed, by), "topic": run.topic}
    if likeness and dirname(right) == dirname(wrong) and splitext(wrong)[1] + splitext(right)[1]:
        return PlaceDetail(
            mistake="name",
            wrong=wrong,
            right=right,
            witnesses=1 if likeness == 1 else 2 if likeness >= _ALIKE else 3,
            **known,
        ), by
    if likeness and basename(right) == basename(wrong) and splitext(wrong)[1]:
        return PlaceDetail(
            mistake="folder", wrong=dirname(wrong), right=dirname(right), file=basename(wrong), **known
        ), by
    if "." not in basename(wrong):
        return PlaceDetail(mistake="folder", wrong=wrong, right=right if likeness else "", **known), by
    return None


def _likeness(failure: Failure[Call], wrong: str, path: str) -> float:
    """How surely a path that was used next is the one that was meant."""
    if basename(path) == basename(wrong):
        return 0.95
    if dirname(path) != dirname(wrong):
        return 0.3 * (path == dirname(wrong) and "." not in basename(wrong))
    if failure.names(basename(path)):
        return 1.0
    ratio = SequenceMatcher(None, basename(wrong), basename(path)).ratio()
    is_same_type = splitext(path)[1] == splitext(wrong)[1] != ""
    return min(ratio, 0.9) if ratio >= _ALIKE else ratio / 2 * is_same_type


def _wasted(run: Run, failed: Move, by: Move) -> int:
    return 1 + min(
        sum(move.call.effect == "look" or move.step.failed for move in run.moves[failed.index + 1 : by.index]), 3
    )


def _of_a_name(details: Sequence[PlaceDetail], right: str) -> str:
    wrong = sorted({basename(detail.wrong) for detail in details})[:3]
    folder = f" in `{dirname(right)}`" if dirname(right) else ""
    return f"There is no {tallies.listed(wrong, 'or')}{folder}. Use `{right}`."


def _of_a_folder(details: Sequence[PlaceDetail], right: str) -> str:
    wrong = details[0].wrong
    files = sorted({detail.file for detail in details if detail.file and detail.right == right})[:2]
    where = f"directly {_in(right)}" if right and _is_within(wrong, [right]) else _in(right)
    if all(detail.file for detail in details):
        return f"{tallies.listed(files)} {'is' if len(files) == 1 else 'are'} {where}, not {_in(wrong)}."
    # It names none of the files: one task's example may be deleted long before the next task guesses at the folder.
    absent = f"The repository has no file or folder `{wrong}`."
    return f"{absent} Look {where}." if right else absent


def _in(folder: str) -> str:
    return f"in `{folder}`" if folder not in ("", ".") else "at the repository's root"


def _of_a_cd(details: Sequence[PlaceDetail], right: str) -> str:
    return (
        f"{details[0].tool}: the working directory stays where a `cd` left it, and relative paths then fail in later "
        "calls. Use absolute paths, or `cd` in a subshell."
    )


_WORDS = {"name": _of_a_name, "folder": _of_a_folder, "cd": _of_a_cd}
