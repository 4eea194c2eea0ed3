"""Finds the decisions whose inputs are like a task's, going by what differs where they share a long passage."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hardwon.context import Context
from hardwon.decisions.memory.similarity import text_of
from hardwon.decisions.repository import decisions, tasks
from hardwon.decisions.repository.decisions import SPACE, Precedent
from hardwon.decisions.rows import bucket
from hardwon.search.differing import Boilerplate, boilerplate_of, is_long
from hardwon.search.embedder import Vector

RECENT = 8
"""How many of a type's latest tasks show what its inputs have in common."""
_SUSPECTS = 16
_WIDEST = 256


class Neighbour(NamedTuple):
    precedent: Precedent
    similarity: float
    text: str
    """Its inputs, less what they share with ours."""


@dataclass(frozen=True)
class Probe:
    """A task's inputs as they are searched for, and as they are stored if it is decided."""

    bucket: str
    text: str
    vector: Vector
    to_store: Vector
    boilerplate: Boilerplate = field(default_factory=Boilerplate)
    suspects: dict[str, float] = field(default_factory=dict)
    """Decisions near the whole text. The first two with some boilerplate were embedded before it was known as such."""


def probe(context: Context, task_type: str, pool: str, redacted_inputs: Any) -> Probe | None:
    """None while the embedder is away."""
    text, place = text_of(redacted_inputs), bucket(task_type, pool)
    whole = context.search.try_embed([text])
    if whole is None or not is_long(text):
        return None if whole is None else Probe(place, text, whole[0], whole[0])
    with context.read() as session:
        suspects = context.search.nearest(session, SPACE, [place], whole[0], _SUSPECTS)
        others = [*tasks.inputs_of(session, list(suspects)).values(), *tasks.latest_inputs(session, task_type, RECENT)]
    if not (boilerplate := boilerplate_of(text, map(text_of, others))):
        return Probe(place, text, whole[0], whole[0])
    own = boilerplate.strip(text)
    vectors = context.search.try_embed([own])
    if vectors is None:
        return None
    return Probe(place, own, vectors[0], vectors[0] if boilerplate.recurs else whole[0], boilerplate, suspects)


def around(
    context: Context, probe: Probe, min_similarity: float, wanted: int, admits: Callable[[Precedent], bool]
) -> list[Neighbour]:
    """Live decisions above the threshold, newest first, one for each question and answer.

    The second, wider search is for when repeats and dead decisions fill the first.
    """
    suspects = [key for key, score in probe.suspects.items() if score >= min_similarity]
    for k in (max(_SUSPECTS, 2 * wanted), _WIDEST):
        with context.read() as session:
            nearest = context.search.nearest(session, SPACE, [probe.bucket], probe.vector, k)
            near = {key: score for key, score in nearest.items() if score >= min_similarity}
            keys = list(dict.fromkeys([*near, *suspects]))
            live = decisions.reusable_among(session, keys, context.now()) if keys else {}
        distinct = _distinct(filter(admits, live.values()))
        if len(near) < k or len(distinct) >= wanted:
            break
    stored = {key: score for key, score in near.items() if key not in suspects}
    measured = (_measure(context, probe, one, stored.get(one.key)) for one in distinct)
    return [one for one in measured if one and one.similarity >= min_similarity]


def _distinct(precedents: Iterable[Precedent]) -> list[Precedent]:
    distinct: dict[tuple[str, str], Precedent] = {}
    for one in sorted(precedents, key=lambda one: (one.decision.finalized_at, one.key), reverse=True):
        distinct.setdefault((one.question, one.decision.candidate_hash), one)
    return list(distinct.values())


def _measure(context: Context, probe: Probe, precedent: Precedent, stored: float | None) -> Neighbour | None:
    """The stored vector serves unless it may hold our boilerplate, or may lack another."""
    whole = text_of(precedent.inputs)
    text = probe.boilerplate.strip(whole)
    if stored is not None and (not probe.boilerplate or probe.boilerplate.is_in(whole)):
        return Neighbour(precedent, stored, text)
    vectors = context.search.try_embed([text])
    return None if vectors is None else Neighbour(precedent, float(vectors[0] @ probe.vector), text)
