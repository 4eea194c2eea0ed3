"""Lays cards out as a prompt."""

from collections.abc import Callable, Iterable, Sequence
from math import ceil

from hardwon.cards.model import CardRow
from hardwon.recall.model import Candidate
from hardwon.traces.echo import FAILED, PREAMBLE, WORKED

TokenCounter = Callable[[str], int]

_MISSES_BEFORE_FULL = 25


def four_characters_each(text: str) -> int:
    return ceil(len(text) / 4)


def line(row: CardRow) -> str:
    """One line, whatever the text holds, so that no card can pass for a heading."""
    text = " ".join(row["text"].split())
    return f"- {text} ({row['tally']})" if row["tally"] else f"- {text}"


def render(rows: Sequence[CardRow]) -> str:
    lines = [PREAMBLE] if any('"' in row["text"] and row["author"] != "person" for row in rows) else []
    for heading, outcome in ((WORKED, "success"), (FAILED, "failure")):
        section = [line(row) for row in rows if row["outcome"] == outcome]
        lines += [heading, *section] if section else []
    return "\n".join(lines)


def pack(ranked: Iterable[Candidate], k: int, budget: int, count_tokens: TokenCounter) -> list[Candidate]:
    """The best cards that fit whole. One that is too long leaves its room to those behind it."""
    chosen: list[Candidate] = []
    misses = 0
    for candidate in ranked:
        if len(chosen) == k or misses == _MISSES_BEFORE_FULL:
            break
        if count_tokens(render([taken.row for taken in (*chosen, candidate)])) <= budget:
            chosen.append(candidate)
        else:
            misses += 1
    return chosen
