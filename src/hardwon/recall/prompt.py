"""Lays cards out as a prompt."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import ceil
from typing import NamedTuple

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


class _Layout(NamedTuple):
    quotes: bool = False
    worked: str = ""
    failed: str = ""

    def plus(self, row: CardRow) -> "_Layout":
        quotes = self.quotes or ('"' in row["text"] and row["author"] != "person")
        if row["outcome"] == "success":
            return _Layout(quotes, f"{self.worked or WORKED}\n{line(row)}", self.failed)
        return _Layout(quotes, self.worked, f"{self.failed or FAILED}\n{line(row)}")

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (PREAMBLE * self.quotes, self.worked, self.failed)))


def render(rows: Sequence[CardRow]) -> str:
    return reduce(_Layout.plus, rows, _Layout()).text


def pack(ranked: Iterable[Candidate], k: int, budget: int, count_tokens: TokenCounter) -> list[Candidate]:
    """The best cards that fit whole. One that is too long leaves its room to those behind it."""
    chosen: list[Candidate] = []
    layout, misses = _Layout(), 0
    for candidate in ranked:
        if len(chosen) == k or misses == _MISSES_BEFORE_FULL:
            break
        if count_tokens((longer := layout.plus(candidate.row)).text) <= budget:
            layout = longer
            chosen.append(candidate)
        else:
            misses += 1
    return chosen
