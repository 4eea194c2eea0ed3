"""Finds what sets a text apart from others that share a long passage with it, such as a prompt's opening.

An embedder reads only the start of a text, and averages that, so texts with one opening embed alike whatever follows.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

LONG_WORDS = 24
"""Texts that share fewer words than this are only worded alike."""
_PHRASE_WORDS = 6
_MOST_CHARACTERS = 50_000
_CJK = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each character counts as a word
_WORD = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+")
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|(?<=[\u3002\uff01\uff1f\uff1a])|\n")

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Boilerplate:
    """The phrases that a text shares with others. It is false if there are none."""

    phrases: frozenset[Phrase] = frozenset()
    recurs: bool = False
    """More than one other text has it. What only two texts share may be their topic."""

    def __bool__(self) -> bool:
        return bool(self.phrases)

    def is_in(self, text: str) -> bool:
        return 2 * len(self.phrases.intersection(_phrases(_words(text)))) > len(self.phrases)

    def strip(self, text: str) -> str:
        """The text without it, or the whole text if nothing would be left."""
        if not self:
            return text
        covered = iter(self._covered(_words(text)))
        kept = (_own_part(sentence, covered) for sentence in _SENTENCE_END.split(clipped(text)))
        return " ".join(filter(None, kept)) or text

    def _covered(self, words: list[str]) -> list[bool]:
        covered = [False] * len(words)
        for start, phrase in enumerate(_phrases(words)):
            if phrase in self.phrases:
                covered[start : start + _PHRASE_WORDS] = [True] * _PHRASE_WORDS
        return covered


def is_long(text: str) -> bool:
    """Whether it could hold boilerplate. If not, there is no need to fetch other texts."""
    return next(islice(_WORD.finditer(text), LONG_WORDS, None), None) is not None


def boilerplate_of(text: str, others: Iterable[str]) -> Boilerplate:
    """Takes the most widely shared long passage, then the next, for as long as something of the text is left."""
    words = _words(text)
    ours, found = _phrases(words), Boilerplate()
    uses = _uses(frozenset(ours), others)
    while True:
        counts = sorted((uses[phrase] for phrase in ours if uses[phrase] and phrase not in found.phrases), reverse=True)
        if len(counts) <= LONG_WORDS - _PHRASE_WORDS:
            return found
        usual = counts[LONG_WORDS - _PHRASE_WORDS]
        wider = Boilerplate(
            frozenset(phrase for phrase, count in uses.items() if 2 * count > usual), found.recurs or usual > 1
        )
        if all(wider._covered(words)):
            return found
        found = wider


def what_differs(text: str, others: Iterable[str]) -> str:
    """The text as it is best stored: without boilerplate that recurs."""
    boilerplate = boilerplate_of(text, others)
    return boilerplate.strip(text) if boilerplate.recurs else text


def ending(text: str) -> str:
    """With no other text to go by: the last sentences, where a request usually stands after a long opening."""
    words = list(_WORD.finditer(text))
    if len(words) <= 2 * LONG_WORDS:
        return text
    earliest, latest = words[-LONG_WORDS].start(), words[-_PHRASE_WORDS].start()
    starts = [end.end() for end in _SENTENCE_END.finditer(text, earliest, latest)]
    return text[max(starts, default=earliest) :]


def clipped(text: str) -> str:
    """A very long text without its middle. Half a word at the cut would look like a difference, so it goes too."""
    if len(text) <= _MOST_CHARACTERS:
        return text
    head, tail = text[: _MOST_CHARACTERS // 2], text[-_MOST_CHARACTERS // 2 :]
    return f"{head.rsplit(' ', 1)[0]}\n{tail.split(' ', 1)[-1]}"


def _uses(ours: frozenset[Phrase], others: Iterable[str]) -> Counter[Phrase]:
    """A text that ours holds whole, or that holds ours, is the same request again, and shows no boilerplate."""
    uses: Counter[Phrase] = Counter()
    for other in set(others):
        theirs = set(_phrases(_words(other)))
        if not (theirs <= ours or ours <= theirs):
            uses.update(theirs & ours)
    return uses


def _own_part(sentence: str, covered: Iterator[bool]) -> str:
    """A sentence that differs stays whole, unless most of a passage would stay with it."""
    words = _WORD.findall(sentence)
    own = [word for word, shared in zip(words, covered, strict=False) if not shared]
    return sentence.strip() if own and len(words) - len(own) <= LONG_WORDS // 2 else " ".join(own)


def _words(text: str) -> list[str]:
    return _WORD.findall(clipped(text))


def _phrases(words: list[str]) -> list[Phrase]:
    return list(zip(*(words[n:] for n in range(_PHRASE_WORDS)), strict=False))
