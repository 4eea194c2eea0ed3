"""Reviews a run from its steps alone. The review decides what the learner trusts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hardwon.ids import digest
from hardwon.lessons.episodes import Episode
from hardwon.lessons.run import Move, Run

Correctness = Literal["success", "failure", "unknown"]

GUESSES = {
    "success": "Judged a success: it got past every error, and the last thing that it did worked.",
    "failure": "Judged a failure: the last thing that it tried to do failed.",
    "unknown": "No outcome was given, and the steps do not tell.",
}

_LOOP = 3


@dataclass(frozen=True)
class Review:
    """The critic's view of one run: whether it was correct, whether it was complete, and how much it wasted."""

    correctness: Correctness
    basis: Literal["given", "steps", "model"]
    """What the verdict on correctness rests on."""
    complete: bool
    unresolved_steps: tuple[int, ...]
    cut_off: bool
    quality: float
    """The share of calls that were not wasted."""
    looping_steps: tuple[int, ...]
    wasted_calls: int
    notes: tuple[str, ...]


def succeeded(review: Review) -> bool | None:
    """None when the critic could not tell."""
    return {"success": True, "failure": False}.get(review.correctness)


def review(run: Run, episodes: Sequence[Episode]) -> Review:
    unresolved = sorted(episode.failures[-1].index for episode in episodes if not episode.is_resolved)
    cut_off = _is_cut_off(run)
    repeats = _needless_repeats(run.moves)
    looping = sorted(index for indices in repeats if len(indices) >= _LOOP for index in indices)
    wasted = {move.index for move in run.moves if move.error} | {index for indices in repeats for index in indices[1:]}
    correctness = run.trace.outcome or _infer(run, unresolved, cut_off)
    notes = [
        "" if run.trace.outcome else GUESSES[correctness],
        f"Left unresolved: the error in step {_listed(unresolved)}." if unresolved else "",
        "The run ends in the middle of its work." if cut_off else "",
        f"Went in circles: the same call with the same result in step {_listed(looping)}." if looping else "",
        f"{len(wasted)} of {len(run.moves)} calls failed or repeated an earlier one." if wasted else "",
    ]
    return Review(
        correctness=correctness,
        basis="given" if run.trace.outcome else "steps",
        complete=not unresolved and not cut_off,
        unresolved_steps=tuple(unresolved),
        cut_off=cut_off,
        quality=round(1 - len(wasted) / max(len(run.moves), 1), 3),
        looping_steps=tuple(looping),
        wasted_calls=len(wasted),
        notes=tuple(filter(None, notes)),
    )


def _infer(run: Run, unresolved: Sequence[int], cut_off: bool) -> Correctness:
    if not run.moves or cut_off:
        return "unknown"
    deeds = [move for move in run.moves if move.call.effect == "act"]
    if run.moves[-1].error or (deeds and deeds[-1].step.failed):
        return "failure"
    return "unknown" if unresolved or not (deeds or any(move.error for move in run.moves)) else "success"


def _is_cut_off(run: Run) -> bool:
    if not run.moves:
        return False
    last = run.moves[-1].step
    spoke_after = any(m.role == "assistant" and m.position >= len(run.moves) for m in run.trace.messages)
    return last.interrupted or (last.result is None and not spoke_after)


def _needless_repeats(moves: Sequence[Move]) -> list[list[int]]:
    """Groups of steps with the same call and result, with nothing done in between that could have changed it."""
    groups: dict[str, list[int]] = {}
    deeds: Counter[str] = Counter()
    for move in moves:
        call = digest(move.step.tool, move.step.arguments, move.step.result)
        groups.setdefault(f"{call}:{deeds['all'] - deeds[call]}", []).append(move.index)
        if move.call.effect != "look" and move.step.succeeded:
            deeds.update(("all", call))
    return [indices for indices in groups.values() if len(indices) > 1]


def _listed(steps: Sequence[int]) -> str:
    return ", ".join(map(str, steps[:8])) + (" and more" if len(steps) > 8 else "")
