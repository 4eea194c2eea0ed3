"""Tells, from the way that a user spoke, which of their unusual words name somebody and which name a kind of thing."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hardwon.privacy.lexicon import FILLER, PEOPLE, is_common, words

_WORD_OR_STOP = re.compile(r"[^\W_]+|[.!?:\n]")
_STOPS = frozenset(".!?:\n")
_DETERMINERS = frozenset({"a", "all", "an", "any", "each", "every", "my", "our", "some", "that", "the", "this", "your"})
_BEFORE_SOMEBODY = PEOPLE | {
    "ask",
    "bill",
    "call",
    "charge",
    "email",
    "give",
    "notify",
    "pay",
    "refund",
    "send",
    "tell",
}
# "the okafor order", and the "s" of "okafor's"
_AFTER_SOMEBODY = PEOPLE | {"booking", "contract", "family", "invoice", "order", "project", "reservation", "s", "team"}
_ADVERBS = frozenset({"again", "back", "first", "today", "too", "yesterday"})
_INFLECTED = re.compile(r"\w{3,}(?:s|ed|ing|tion|ment|ness|ity|able)")
_FREE_STANDING = re.compile(r"^[A-Za-z]+\b|(?<![\w@./'-])[a-z]+(?![\w@/-]|\.\w)")  # not part of an address or an id
_KANA = re.compile("[\u3040-\u309f]")  # Japanese writes its grammar so, and seldom its names
UNSPACED = "[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"
"""A character of Thai, Lao, Chinese, Japanese or Korean, where a name runs into the words around it."""


class _Mention(NamedTuple):
    """An unusual word as it was written, between its neighbours in lower case."""

    earlier: str
    before: str
    word: str
    after: str

    @property
    def is_capitalised(self) -> bool:
        return self.word[0].isupper() and self.before not in _STOPS

    @property
    def is_a_kind_of_thing(self) -> bool:
        """As in "the kiln", "the old kiln", "kiln 4" and "open kiln door", and the verb of "preheat the oven"."""
        if self.before in _BEFORE_SOMEBODY or self.after in _AFTER_SOMEBODY:
            return False
        if self.before in _STOPS or self.before == "please":
            return self.after in _DETERMINERS or self._is_numbered
        follows_a_word = self.before.isalpha() and self.before not in FILLER
        has_determiner = self.before in _DETERMINERS or (self.earlier in _DETERMINERS and follows_a_word)
        precedes_a_noun = is_common(self.after) and self.after not in FILLER | _ADVERBS
        opens_the_object = self.earlier in _STOPS and follows_a_word
        return has_determiner or self._is_numbered or (opens_the_object and precedes_a_noun)

    @property
    def may_be_a_name(self) -> bool:
        is_inflected = _INFLECTED.fullmatch(self.word) and self.before not in _BEFORE_SOMEBODY | {"for"}
        is_a_surname = self.before.isalpha() and not is_common(self.before) and self.earlier not in _STOPS
        return is_a_surname or not is_inflected

    @property
    def _is_numbered(self) -> bool:
        return self.after.isdecimal() and self.before not in ("for", "to", "from")


def names_in(speech: str) -> frozenset[str]:
    """In lower case: the okafor of "refund okafor", but not the kiln of "fire the kiln"."""
    mentions = list(_mentions(speech))
    possible = {mention.word.lower() for mention in mentions if mention.may_be_a_name}
    return frozenset(possible - _things(mentions)) | {m.word.lower() for m in mentions if m.is_capitalised}


def topic(task: str, limit: int = 8) -> list[str]:
    """What a task is about, in everyday words and kinds of thing."""
    things = _things(_mentions(task[:300])) - names_in(task[:300])
    found = (word.lower() for word in _FREE_STANDING.findall(task[:300]))
    return list(dict.fromkeys(word for word in found if word in things or (is_common(word) and word not in FILLER)))[
        :limit
    ]


def _things(mentions: Iterable[_Mention]) -> set[str]:
    return {mention.word.lower() for mention in mentions if mention.is_a_kind_of_thing}


def _mentions(speech: str) -> Iterator[_Mention]:
    found = _WORD_OR_STOP.findall(speech)
    lower = [".", ".", *(word.lower() for word in found), "."]
    for earlier, before, word, after in zip(lower, lower[1:], found, lower[3:], strict=False):
        if word.isalpha() and len(word) > 1 and not is_common(word):
            yield _Mention(earlier, before, word, after)


def is_english(text: str) -> bool:
    """Whether enough of its words are everyday ones for an unusual one to stand out."""
    found = [word for word in words(text) if word.isalpha()]
    return sum(map(is_common, found)) * 3 >= len(found)


def echoed_phrases(text: str, speech: str) -> list[str]:
    """What a text repeats of the user's speech: two words in a row, or three characters of an unspaced script."""
    speech = speech.lower()
    pairs = (match[1] for match in re.finditer(r"\b(?=([^\W\d_]{3,} [^\W\d_]{3,}))", text))
    triples = (match[1] for match in re.finditer(f"(?=({UNSPACED}{{3}}))", text))
    return [phrase for phrase in (*pairs, *triples) if phrase.lower() in speech and not _KANA.search(phrase)]
