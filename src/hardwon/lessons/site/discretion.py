"""Which of a page's words may be the site's own, as far as one run can tell.

What fails here is kept in no form, however many tasks meet it. What passes is still sealed.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from urllib.parse import parse_qsl

from hardwon.calls.browser.visit import Gesture
from hardwon.privacy.lexicon import FILLER, is_common, words
from hardwon.privacy.orders import orders_in
from hardwon.privacy.origins import Privacy, has_id_shape
from hardwon.privacy.speech import topic
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Trace

SEARCHES = frozenset({"find", "k", "keyword", "keywords", "q", "query", "s", "search", "term", "terms", "text"})
"""Words for a search, in a path or in the name of a parameter."""

_LONGEST_LABEL, _MOST_WORDS = 60, 9
_URL = re.compile(r"https?://\S+|\b[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/\S*")
_QUOTED = re.compile(r"""["\u201c]([^"\u201d\n]{1,80})["\u201d]|(?<!\w)'([^'\n]{1,80})'(?!\w)""")
_COUNT = re.compile(r" ?\(\d[\d,.]*k?\)$|: \d[\d,.]* \w+s$|(?<=[a-z]) \d[\d,.]*k?(?: items?)?$|^\d+ (?=items? )")
_UNFIT = re.compile(r"""["`<>{}\\@$\u20ac\u00a3]|\d{4}|#\d|\d[:/.-]\d|://|\w\.[a-z]{2,}\b|\.\.\.$""")
_STREET = re.compile(
    r"\d.*\b(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd)\b|(?:stra\u00dfe|weg) \d", re.I
)
_GREETING = re.compile(
    r"\b(?i:(?:signed|logged) in as|hello|hi|hey|welcome back|welcome(?=,)|account of|deliver to),? "
    r"(?!(?i:sign|log|there|guest)\b)([^\W\d][\w.-]+(?: [A-Z]\w+)?)"
    r"|\b([A-Z]\w+)['\u2019]s (?i:account|profile|list|cart)"
)
_AN_OBSERVATION = 2000  # some agents are shown each page as a message from the user


class Discretion:
    def __init__(self, trace: Trace, gestures: Sequence[Gesture]) -> None:
        said = [m for m in trace.messages if m.role == "user" and len(m.text) < _AN_OBSERVATION]
        self._said_with_urls = without_echoes("\n".join([trace.task, *(message.text for message in said)]))
        self._speech = _URL.sub(" ", self._said_with_urls)
        self._privacy = Privacy(replace(trace, task=self._speech, messages=()))
        self._gestures = gestures

    def label(self, text: str) -> str:
        """Without a count such as the 3 of "Cart (3)". Empty for a text that is somebody's, or is no mere label."""
        visible = "".join(c for c in text[:300] if c.isspace() or unicodedata.category(c)[0] in "LMNPS")
        label = _COUNT.sub("", " ".join(visible.split())).strip(" *:\u00bb\u203a\u2192")
        if not words(label) or len(label) > _LONGEST_LABEL or len(label.split()) > _MOST_WORDS:
            return ""
        if (
            _UNFIT.search(label)
            or _STREET.search(text[:300])
            or orders_in(label)
            or _GREETING.search(label)
            or label.isdigit()
        ):
            return ""
        return "" if self._echoes_typing(label) or self._names_somebody(label) else label

    def is_typed(self, word: str) -> bool:
        return any(word.lower() in phrase for phrase in self._typed)

    def is_the_tasks(self, word: str, path: str = "") -> bool:
        """For a word of a URL. A `path` that has little else of what was typed has the word by chance."""
        typed = (phrase for phrase in self._typed if not path or len(phrase & _telling(path)) * 2 > len(phrase))
        is_given = word.lower() in self._quoted or any(word.lower() in phrase for phrase in typed)
        return is_given or has_id_shape(word) or self._is_private(word)

    def is_said(self, text: str) -> bool:
        """Whether the task has any of its words, give or take an ending."""
        return not self._said.isdisjoint(stems(text))

    def gives(self, url: str) -> bool:
        return url.partition("://")[2].removeprefix("www.").rstrip("/") in self._said_with_urls

    @cached_property
    def topic(self) -> list[str]:
        return [word for word in topic(self._speech) if not self.is_the_tasks(word)]

    def _echoes_typing(self, label: str) -> bool:
        found = _telling(label)
        return any(phrase <= found or (found and found <= phrase) for phrase in self._typed)

    def _names_somebody(self, label: str) -> bool:
        found = re.findall(r"[^\W_]+", label)
        strangers = [word for word in found if word.istitle() and not is_common(word)]
        return any(map(self._is_private, found)) or (len(found) in (2, 3) and len(strangers) > 1)

    def _is_private(self, word: str) -> bool:
        privacy = self._privacy
        is_named = privacy.is_named_by_user(word) and word.lower() not in self._brands
        return word.lower() in self._greeted or privacy.is_personal(word) or is_named

    @cached_property
    def _brands(self) -> frozenset[str]:
        """The sites' own names, and those that the task spells as no person's is spelled: NBA, iPad."""
        spelled = re.findall(r"\b(?:[A-Z]{2,4}|(?:[a-z]+|[A-Z][a-z]{2,})[A-Z]\w+)\b", self._speech)
        said = words(self._speech)
        if sum(map(is_common, said)) * 2 < len(said):  # in another language, every word is unknown
            spelled += re.findall(r"\A\w+|\b[a-z]\w+", self._speech)
        return _telling(" ".join([*spelled, *{gesture.after.host for gesture in self._gestures}]))

    @cached_property
    def _typed(self) -> list[frozenset[str]]:
        """A search made by opening its URL counts as typed."""
        texts = {gesture.text for gesture in self._gestures if gesture.verb == "type"}
        queries = {gesture.after.address.query for gesture in self._gestures}
        texts |= {value for query in queries for name, value in parse_qsl(query) if is_search(name)}
        return [phrase for text in texts if (phrase := _telling(text[:300]))]

    @cached_property
    def _quoted(self) -> frozenset[str]:
        return _telling(" ".join("".join(groups) for groups in _QUOTED.findall(self._speech)))

    @cached_property
    def _said(self) -> frozenset[str]:
        return stems(self._said_with_urls)

    @cached_property
    def _greeted(self) -> frozenset[str]:
        """The names by which the pages address whoever is signed in."""
        tops = {snapshot[:8000] for gesture in self._gestures for snapshot in gesture.after.snapshots[:1]}
        return _telling(" ".join("".join(names) for top in tops for names in _GREETING.findall(top)))


def is_search(name: str) -> bool:
    """`q1`, `base_query` and `searchterm`, but not `search_type`."""
    last = next((word for word in reversed(words(name)) if word.isalpha()), "")
    return last.removeprefix("search") in SEARCHES or last == "search"


def stems(text: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:5] for word in _telling(text))


def _telling(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", text.lower())) - FILLER
