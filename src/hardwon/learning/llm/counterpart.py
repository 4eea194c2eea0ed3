"""A successful run of the same kind as one that failed, for the model to compare it with."""

import json
from dataclasses import dataclass

from hardwon.calls.arguments import is_setting, key_name
from hardwon.context import Context
from hardwon.lessons.run import Move, Run
from hardwon.privacy.lexicon import FILLER, words
from hardwon.traces import repository

_LOOKED_AT, _READ, _MAX_CALLS = 200, 4, 20
_ALIKE = 0.3


@dataclass(frozen=True)
class Counterpart:
    """Only its calls, as a card would show them: it is another customer's run."""

    calls: tuple[str, ...]

    @staticmethod
    def call_of(run: Run, move: Move) -> str:
        call = move.call
        if call.code:
            return call.shape
        arguments = (
            key_name(key, run.privacy) + (f"={json.dumps(value)}" if is_setting(key, value, run.reading) else "")
            for key, value in list(call.fields.items())[:6]
        )
        return f"{call.tool}({', '.join(arguments)})"


def counterpart(context: Context, run: Run) -> Counterpart | None:
    """Among the latest in its scopes, the one whose task and calls are most like its own."""
    trace = run.trace
    with context.read() as session:
        rows = repository.listing(session, repository.having(status="learned", outcome="success"), _LOOKED_AT, 0)
        rows = [row for row in rows if row["id"] != trace.id and set(row["scopes"]) == set(trace.scopes)]
        nearest = sorted(rows, key=lambda row: -_overlap(_gist(row["title"]), _gist(trace.task)))[:_READ]
        traces = [repository.as_trace(found) for row in nearest if (found := repository.get(session, row["id"]))]
    others = [Run(other, context.settings.trusted_scopes) for other in traces if other.steps]

    def likeness(other: Run) -> float:
        calls = ({move.call.action for move in one.moves} for one in (run, other))
        return (_overlap(*calls) + _overlap(_gist(other.trace.task), _gist(trace.task))) / 2

    best = max(others, key=likeness, default=None)
    if best is None or likeness(best) < _ALIKE:
        return None
    calls = dict.fromkeys(Counterpart.call_of(best, move) for move in best.moves if move.step.succeeded)
    return Counterpart(tuple(calls)[-_MAX_CALLS:])


def _gist(task: str) -> set[str]:
    return {word for word in words(task[:200]) if word not in FILLER and word.isalpha()}


def _overlap(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / max(len(ours | theirs), 1)
