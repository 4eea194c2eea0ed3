"""Finds cards by an error as its tool printed it, with the names and numbers that a card leaves out."""

import re
from collections.abc import Mapping
from typing import Any

from hardwon.calls.headline import headline
from hardwon.calls.signature import wording
from hardwon.cards import repository
from hardwon.db.session import Session
from hardwon.privacy.quotation import PLACEHOLDER

_MOST_FOUND = 500


def about_error(session: Session, printed: str) -> list[str]:
    """The ids of the cards that quote it, or whose wrong path it names."""
    line = headline(printed)
    words = list(dict.fromkeys(re.findall(r"\w{3,}", f"{line} {printed}")))[: repository.MAX_WORDS]
    rows = repository.of_errors_with_any(session, words)
    return [row["id"] for row in rows if _is_about(row["facts"], f"{printed}\n{line}")][:_MOST_FOUND]


def is_quoted(quotation: str, printed: str) -> bool:
    """Whether the quotation's own words stand in the text, in their order."""
    text, at = f" {_words(printed)} ", 0
    for part in filter(None, map(_words, PLACEHOLDER.split(quotation))):
        if (at := text.find(f" {part} ", at)) < 0:
            return False
        at += len(part) + 1
    return bool(wording(quotation))


def _is_about(facts: Mapping[str, Any], printed: str) -> bool:
    return is_quoted(facts.get("quotation", ""), printed) or any(path in printed for path in facts.get("wrong", ()))


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
