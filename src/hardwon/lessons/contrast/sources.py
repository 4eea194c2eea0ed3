"""Where the value of an argument came from: the user's words, an earlier result, or the agent's own head."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hardwon.privacy.lexicon import FILLER, words
from hardwon.privacy.origins import leaves
from hardwon.traces.call import ELLIPSIS

Scalar = str | int | float | bool

_LONGEST, _MOST = 80, 16
_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-(\d\d)(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def scalars(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Scalar]]:
    """A call's first few short values, each with the name that it stands under."""
    found = ((key, value) for key, value in leaves(dict(arguments)) if isinstance(value, Scalar))
    short = ((key, value) for key, value in found if 0 < len(str(value).strip()) <= _LONGEST)
    return (pair for pair, _ in zip(short, range(_MOST), strict=False))


def is_date(value: Scalar) -> bool:
    return bool(_DATE.fullmatch(str(value)))


def holds(text: str, value: Scalar) -> bool:
    """Whether a text, in lower case, has the whole value. A day that only heads a row of figures is not on offer."""
    wanted = str(value).strip().lower()
    at = text.find(wanted)
    while at >= 0:
        before, after = text[max(at - 1, 0) : at], text[at + len(wanted) : at + len(wanted) + 2]
        if not (before.isalnum() or after[:1].isalnum() or (after == '":' and is_date(value))):
            return True
        at = text.find(wanted, at + 1)
    return False


class Speech:
    """What the user has said."""

    def __init__(self, text: str) -> None:
        self._text = text.lower()

    def supplies(self, key: str, value: Scalar) -> bool:
        """To the letter, or in the way that people say it: a day by its month's name, a switch by its own."""
        if isinstance(value, bool):
            return self._has_each(key)
        if date := _DATE.fullmatch(str(value)):
            month, day = _MONTHS[int(date[1]) - 1], rf"0?{int(date[2])}(?:st|nd|rd|th)?"
            spoken = rf"\b(?:{month}[a-z]*\.? {day}|{day} (?:of )?{month}[a-z]*)\b"
            return date[0][:10] in self._text or bool(re.search(spoken, self._text))
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return holds(self._text, value) or bool(re.fullmatch(r"[^\W\d]+", str(value)) and self._has_each(str(value)))

    def without(self, value: str) -> str:
        """What the agent added to the user's words: `from:...` for `from:ada`."""
        masked = re.sub(r"(?<![\w-])[^\W\d_]+(?![\w-])", lambda word: self._masked(word[0]), value)
        return re.sub(r"\.\.\.(?: \.\.\.)+", ELLIPSIS, masked)

    def _masked(self, word: str) -> str:
        return ELLIPSIS if word.lower() not in FILLER and holds(self._text, word) else word

    def _has_each(self, name: str) -> bool:
        return all(holds(self._text, word) or holds(self._text, f"{word}s") for word in words(name))
