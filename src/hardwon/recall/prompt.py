"""Lays cards out as a prompt."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import ceil
from typing import NamedTuple

from hardwon.cards.model import CardRow
from hardwon.recall.model import Contender
from hardwon.traces.echo import FAILED, INSTRUCTED, NOTED, PREAMBLE, WORKED

TokenCounter = Callable[[str], int]
_Layout = tuple[str, str, str, str, str]
"""A prompt's sections: the instructions, people's notes, the warning about quotations, what worked and what failed."""

_EMPTY: _Layout = ("", "", "", "", "")
_MISSES_BEFORE_FULL = 25


def four_characters_each(text: str) -> int:
    return ceil(len(text) / 4)


def line(row: CardRow) -> str:
    """One line, whatever the text holds, so that no card can pass for a heading."""
    text = " ".join(f"{row['text']} {row.get('rider', '')}".split())
    return f"- {text} ({row['tally']})" if row["tally"] else f"- {text}"


class Packed(NamedTuple):
    chosen: list[Contender]
    text: str


def _with(layout: _Layout, row: CardRow) -> _Layout:
    instructions, notes, preamble, worked, failed = layout
    if row["kind"] == "instruction":
        return f"{instructions or INSTRUCTED}\n{line(row)}", notes, preamble, worked, failed
    is_note = row["author"] == "person" and row["family"] == "note"
    if '"' in row["text"] and not is_note:
        preamble = PREAMBLE
    if row["outcome"] != "success":
        return instructions, notes, preamble, worked, f"{failed or FAILED}\n{line(row)}"
    if is_note:
        return instructions, f"{notes or NOTED}\n{line(row)}", preamble, worked, failed
    return instructions, notes, preamble, f"{worked or WORKED}\n{line(row)}", failed


def _text(layout: _Layout) -> str:
    instructions, notes, preamble, worked, _ = layout
    text = "\n".join(filter(None, layout))
    if notes and not (instructions or preamble or worked):
        return WORKED + text.removeprefix(NOTED)  # the first release's manual promises this very text
    return text


def render(rows: Sequence[CardRow]) -> str:
    return _text(reduce(_with, rows, _EMPTY))


def pack(ranked: Sequence[Contender], k: int, budget: int, count_tokens: TokenCounter) -> Packed:
    """The best cards that fit whole. One that is too long leaves its room to those behind it."""
    chosen = list(ranked[:k])
    if count_tokens(text := render([candidate.row for candidate in chosen])) <= budget:
        return Packed(chosen, text)
    chosen = []
    layout, misses = _EMPTY, 0
    for candidate in ranked:
        if count_tokens(_text(longer := _with(layout, candidate.row))) <= budget:
            layout = longer
            chosen.append(candidate)
        else:
            misses += 1
        if len(chosen) == k or misses == _MISSES_BEFORE_FULL:
            break
    return Packed(chosen, _text(layout))
