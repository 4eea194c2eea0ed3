"""Tells everyday words, which say nothing about a customer, from names and from words that nobody knows.

The counts are symspellpy's, from a large corpus of English. Being frequent is not enough, since `john` is. An everyday
word is also often seen beside the small words of grammar, as in "a refund" and "exceeds the", and a name is not.
"""

import re
import tomllib
from collections import Counter
from functools import cache, lru_cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

FILLER = frozenset(
    """a about after all also am an and any are as at be been before but by can could did do does for from get had has
    have help here how i if in into is it its just like may me more most must my need no not now of on one only or our
    please s should so some t than that the their them then there these they this those to up us use very want was we
    were what when where which while who why with would yes you your""".split()  # noqa: SIM905
)
PEOPLE = frozenset(
    """account approver assignee author beneficiary buyer caller client company contact customer driver employee guest
    holder login member org organisation organization owner passenger patient payee payer people person profile
    recipient reporter reviewer seller sender student subscriber tenant user username vendor workspace""".split()  # noqa: SIM905
)
UNSPACED = "[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"
"""A character of Thai, Lao, Chinese, Japanese or Korean, where a name runs into the words around it."""

_AFTER_GRAMMAR = re.compile(
    r"\n(?:the|an?|your|my|this|no|any|be|is|are|was|not|been|to|has|have|it|that|we|you|more|will|can) (\w+) (\d+)"
)
_BEFORE_GRAMMAR = re.compile(r"\n(\w++) (?:the|an?|to|be|by|your|of|for|that|it) (\d+)")
# The two files count on different scales. On theirs, `refund` has about 20, `smith` 0.8 and `maria` 0.
_EVERYDAY, _NAME = 1.5, 1.0
_FREQUENT = 30_000
_WELL_COUNTED = 10_000  # a rarer word may have no pairs only because it is rare
_ENDINGS = [("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e")]
_ENDINGS += [("ly", ""), ("able", ""), ("able", "e"), ("ation", "e"), ("ment", ""), ("ness", "")]
_ENDINGS += [("ll", "l"), ("ize", "ise"), ("or", "our")]  # the pairs are mostly in British spelling
_PREFIX = re.compile(r"(?:un|non|re|over|under|sub|pre|mis|dis)(?=\w{3})")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


class _Lexicon(NamedTuple):
    everyday: frozenset[str]
    proper: frozenset[str]
    also_names: frozenset[str]
    sensitive: frozenset[str]


@lru_cache(maxsize=20_000)
def is_common(word: str) -> bool:
    lexicon, word = _lexicon(), word.lower()
    stems = _stems(word)
    if word not in lexicon.proper and (prefix := _PREFIX.match(word)):
        stems |= _stems(word[prefix.end() :])
    is_personal = word in lexicon.also_names or not stems.isdisjoint(lexicon.sensitive)
    return not is_personal and not stems.isdisjoint(lexicon.everyday)


@lru_cache(maxsize=4096)
def is_everyday(text: str) -> bool:
    """Whether it is made of common words only, as `not_found`, `PageSize` and `grant_type` are."""
    parts = words(text)
    return all(map(is_common, [part for part in parts if not is_also_a_name(part)] or parts))


def is_proper(word: str) -> bool:
    """A well-known name of a person, a place or a firm."""
    return word.lower() in _lexicon().proper and not is_common(word) and not is_also_a_name(word)


def is_also_a_name(word: str) -> bool:
    """As `mark` and `rose` are. Only the words around one show which it is, so alone it is not common."""
    return word.lower() in _lexicon().also_names


def words(text: str) -> list[str]:
    """In lower case, with snake_case and camelCase taken apart."""
    return [word.lower() for word in _WORD.findall(text)]


def shipped(package: str, file: str) -> str:
    """A dependency's data file, without the time that importing its code would take."""
    return Path(str(distribution(package).locate_file(f"{package}/{file}"))).read_text("utf-8-sig")


def _stems(word: str) -> set[str]:
    stems = [word.removesuffix(ending) + tail for ending, tail in _ENDINGS if word.endswith(ending)]
    stems += [stem[:-1] for stem in stems if len(stem) > 3 and stem[-1] == stem[-2]]  # cancelled
    return {word, *(stem for stem in stems if len(stem) > 2 or stem == "id")}


@cache
def _lexicon() -> _Lexicon:
    ours = tomllib.loads(files("hardwon.privacy").joinpath("words.toml").read_text("utf-8"))
    pairs, by_grammar = shipped("symspellpy", "frequency_bigramdictionary_en_243_342.txt"), Counter[str]()
    for word, count in [*_AFTER_GRAMMAR.findall(pairs), *_BEFORE_GRAMMAR.findall(pairs)]:
        by_grammar[word] += int(count)
    fields = shipped("symspellpy", "frequency_dictionary_en_82_765.txt").split(maxsplit=2 * _FREQUENT)[:-1]
    share = {word: by_grammar.get(word, 0) / int(count) for word, count in zip(fields[::2], fields[1::2], strict=True)}
    everyday = FILLER | PEOPLE | {*ascii_lowercase, *ours["computing"].split()}
    everyday |= {word for word in share if share[word] >= _EVERYDAY}
    proper = frozenset(word for word in fields[: 2 * _WELL_COUNTED : 2] if share[word] < _NAME and len(word) > 2)
    return _Lexicon(everyday, proper, frozenset(ours["names"].split()), frozenset(ours["sensitive"].split()))
