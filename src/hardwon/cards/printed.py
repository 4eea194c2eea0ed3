"""Finds cards and guesses by an error as its tool printed it, with the names and numbers that a card leaves out."""

import json
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from hardwon.calls.headline import headline
from hardwon.calls.signature import wording
from hardwon.cards import advice, evidence, repository
from hardwon.cards.advice import Unproved
from hardwon.db.session import Session
from hardwon.lessons.model import LessonKey

_MOST_FOUND, _MOST_READ = 500, 5000


def about_error(session: Session, printed: str) -> list[str]:
    """The ids of the cards that quote it, or that are about a path which it names."""
    printed = f"{headline(printed)}\n{printed}"
    rows = repository.of_errors_with_any(session, _telling_words(printed))
    return [row["id"] for row in rows if _is_about(row["facts"], printed)][:_MOST_FOUND]


def guesses_matching(session: Session, search: str, scope: str | None, limit: int) -> list[Unproved]:
    """Those about the error, and those whose evidence, scope and id hold all the words. The latest seen first."""
    printed, words = f"{headline(search)}\n{search}", search.lower().split()
    rows = evidence.unproved_with_any(session, advice.GUESSING, _telling_words(printed), _MOST_READ)
    keys = dict.fromkeys(
        LessonKey.of(row)
        for row in rows
        if scope in (None, row["scope"])
        for whole in [f"{row['scope']} {row['card']} {row['detail']}".lower()]
        if _is_about(row["detail"], printed) or all(word in whole for word in words)
    )
    return list(islice(filter(None, (advice.guess(session, key) for key in keys)), limit))


def _is_quoted(quotation: str, printed: str) -> bool:
    """Whether the quotation's own words stand in one line of the text, in their order."""
    own = wording(quotation).split()
    lines = (iter(re.findall(r"\w+", line)) for line in printed.lower().splitlines())
    return bool(own) and any(all(word in line for word in own) for line in lines)


def _is_about(known: Mapping[str, Any], printed: str) -> bool:
    """`known` is a card's facts, or one run's detail."""
    wrong = known.get("wrong") or ()
    paths = [known.get("right"), *([wrong] if isinstance(wrong, str) else wrong)]
    named = (rf"(?<![\w.-]){re.escape(path)}(?![\w-])" for path in paths if path and path != ".")
    return _is_quoted(known.get("quotation", ""), printed) or any(re.search(path, printed) for path in named)


def _telling_words(printed: str) -> list[str]:
    """As they are spelled in stored JSON."""
    words = list(dict.fromkeys(re.findall(r"\w{3,}", printed)))[: repository.MAX_WORDS]
    return [json.dumps(word)[1:-1] for word in words]
