"""Lays cards out as a prompt."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import ceil
from typing import NamedTuple

from hardwon.cards.model import CardRow
from hardwon.recall.model import Contender
from hardwon.traces.echo import FAILED, INSTRUCTED, PREAMBLE, WORKED

TokenCounter = Callable[[str], int]

_MISSES_BEFORE_FULL = 25


def four_characters_each(text: str) -> int:
    return ceil(len(text) / 4)


def line(row: CardRow) -> str:
    """One line, whatever the text holds, so that no card can pass for a heading."""
    text = " ".join(f"{row['text']} {row.get('rider', '')}".split())
    return f"- {text} ({row['tally']})" if row["tally"] else f"- {text}"


class _Layout(NamedTuple):
    quotes: bool = False
    instructions: str = ""
    worked: str = ""
    failed: str = ""

    def plus(self, row: CardRow) -> "_Layout":
        if row["kind"] == "instruction":
            return self._replace(instructions=f"{self.instructions or INSTRUCTED}\n{line(row)}")
        quotes = self.quotes or ('"' in row["text"] and (row["author"], row["family"]) != ("person", "note"))
        if row["outcome"] == "success":
            return self._replace(quotes=quotes, worked=f"{self.worked or WORKED}\n{line(row)}")
        return self._replace(quotes=quotes, failed=f"{self.failed or FAILED}\n{line(row)}")

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.instructions, PREAMBLE * self.quotes, self.worked, self.failed)))


def render(rows: Sequence[CardRow]) -> str:
    return reduce(_Layout.plus, rows, _Layout()).text


def pack(ranked: Iterable[Contender], k: int, budget: int, count_tokens: TokenCounter) -> list[Contender]:
    """The best cards that fit whole. One that is too long leaves its room to those behind it."""
    chosen: list[Contender] = []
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
