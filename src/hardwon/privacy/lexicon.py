"""The words that tools and errors are ordinarily made of.

The list is closed and leaves out words that are mostly names, so a word on it says nothing about a customer.
"""

import re
from functools import lru_cache
from importlib.resources import files

_COMMON = frozenset(files("hardwon.privacy").joinpath("common_words.txt").read_text("utf-8").split())
_ENDINGS = [("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e")]
_ENDINGS += [("ly", ""), ("able", ""), ("able", "e")]
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")

FILLER = frozenset(
    """a about after all also am an and any are as at be been before but by can could did do does for from get had has
    have help here how i if in into is it its just like may me more most must my need no not now of on one only or our
    please s should so some t than that the their them then there these they this those to up us use very want was we
    were what when where which while who why with would yes you your""".split()  # noqa: SIM905
)
PEOPLE = frozenset(
    """account assignee author beneficiary buyer caller client company contact customer driver employee guest holder
    login member org organisation organization owner passenger patient payee payer people person profile recipient
    reporter reviewer seller sender student subscriber tenant user username vendor workspace""".split()  # noqa: SIM905
)


@lru_cache(maxsize=20_000)
def is_common(word: str) -> bool:
    word = word.lower()
    if word in _COMMON:
        return True
    stems = [word.removesuffix(ending) + tail for ending, tail in _ENDINGS if word.endswith(ending)]
    stems += [stem[:-1] for stem in stems if len(stem) > 3 and stem[-1] == stem[-2]]  # cancelled
    return any(len(stem) > 2 and stem in _COMMON for stem in stems)


def is_everyday(text: str) -> bool:
    """Whether it is made of common words only, as `not_found` and `PageSize` are."""
    return all(map(is_common, words(text)))


def words(text: str) -> list[str]:
    """In lower case, with snake_case and camelCase taken apart."""
    return [word.lower() for word in _WORD.findall(text)]
