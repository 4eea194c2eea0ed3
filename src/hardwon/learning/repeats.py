"""Counts a run's repeats: its failed calls whose error an earlier run in the same scope had met.

"Earlier" goes by when runs started, so the counts do not depend on the order in which they were learned.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hardwon.cards import evidence
from hardwon.db.session import Transaction
from hardwon.learning.distil import Findings
from hardwon.lessons.registry import KINDS
from hardwon.traces import repository as traces

Met = Sequence[tuple[int, Sequence[str]]]
"""For each error of a run: how many calls failed with it, and the cards or guesses that it is evidence for."""

_MAX_LINES = 30


def tally(tx: Transaction, node: str, findings: Findings) -> dict[str, Any]:
    """The columns of a run whose evidence has just been recorded. A run that is no longer the first is recounted."""
    run, moves = findings.run.trace.id, findings.run.moves
    met = _met(findings, evidence.of_run(tx, node, run).values()) if findings.episodes else []
    earliest = {card: evidence.earliest(tx, card) for _, cards in met for card in cards}
    overtaken = {runs[1] for runs in earliest.values() if len(runs) > 1 and runs[0] == (node, run)}
    for other in sorted(id for its_node, id in overtaken if its_node == node):
        if its := traces.errors_met(tx, other):
            theirs = {card: evidence.earliest(tx, card) for _, cards in its for card in cards}
            traces.note_repeats(tx, other, _repeats(its, theirs, other))
    failures = sorted((move for move in moves if move.failure), key=lambda move: move.is_the_work)
    lines = dict.fromkeys(" ".join(move.failure.error.line.split()) for move in failures if move.failure)
    return {
        "met": met,
        "errors": len(failures),
        "repeat_errors": _repeats(met, earliest, run),
        "work_failures": sum(move.is_the_work for move in failures),
        "error_lines": "\n".join([line for line in lines if line][:_MAX_LINES]),
    }


def _met(findings: Findings, rows: Iterable[Mapping[Any, Any]]) -> Met:
    about_errors = [row for row in rows if KINDS[row["family"]].is_about_an_error and not row["lent_by"]]
    found = []
    for episode in findings.episodes:
        failed = {move.index for move in episode.failures}
        if cards := sorted(row["card"] for row in about_errors if failed.intersection(row["steps"][:1])):
            found.append((len(failed), cards))
    return found


def _repeats(met: Met, earliest: Mapping[str, Sequence[tuple[str, str]]], run: str) -> int:
    return sum(calls for calls, cards in met if any(first != run for card in cards for _, first in earliest[card][:1]))
