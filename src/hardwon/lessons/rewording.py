"""Whether new words for a card still give the same advice."""

import re
from difflib import SequenceMatcher

_REVERSING = re.compile(r"not?|never|avoid|stop|instead|without|unless|except|but|t|wrong|deprecated|obsolete")


def says_the_same(old: str, new: str) -> bool:
    """Whether an edit only mends spelling or adds a few words, so that the card may keep its score."""
    before, after = (re.findall(r"\w+", text.lower()) for text in (old, new))
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        removed, added = before[i:j], after[k:m]
        if tag != "equal" and any(map(_REVERSING.fullmatch, removed + added)):
            return False
        if tag == "delete" or (tag == "replace" and not _is_respelling(" ".join(removed), " ".join(added))):
            return False
    return len(after) <= 2 * len(before)


def _is_respelling(old: str, new: str) -> bool:
    if re.search(r"\d", old + new) or old.endswith(new) or new.endswith(old):  # v1 and v2; safe and unsafe
        return False
    return sorted(old) == sorted(new) or SequenceMatcher(None, old, new).ratio() >= 0.8
