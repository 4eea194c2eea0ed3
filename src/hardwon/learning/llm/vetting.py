"""Makes a model's words fit for a card: free of private values, and of orders that a tool's output gave."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from hardwon.calls.http import route
from hardwon.errors import HardwonError
from hardwon.learning.llm.condensing import ORDER_REMOVED, flat
from hardwon.learning.llm.prompt import MAX_TEXT_LENGTH
from hardwon.lessons.run import Run
from hardwon.privacy.lexicon import FILLER, is_everyday, words
from hardwon.privacy.orders import orders_in
from hardwon.privacy.origins import TOKEN, as_record, has_id_shape, has_name_shape, leaves
from hardwon.privacy.quotation import PLACEHOLDER, merge_placeholders
from hardwon.scopes import hosts_in_urls
from hardwon.traces.echo import without_echoes

_MIN_WORDS = 3
_MAX_MASKED_SHARE = 0.3
_MAX_MASKED = 2
_QUOTED_WORDS = 6

_PIECE = re.compile(
    rf"(?P<kept><[a-z]+>|\[REDACTED\])|(?P<url>\b\w+://\S*[^\s.,;:)`'\"])|(?P<path>(?<![\w/])~?/(?:home|Users)/[^\s`'\"]+)"
    r"|(?P<limit>\b\d[\d,.]{0,9} ?(?i:[kmgt]i?b|bytes|characters|tokens|rows|px|ms|seconds|requests)\b)"
    rf"|{TOKEN.pattern}"
)
_TYPE = re.compile(r"(?:[a-z_]+\.)*(?:[A-Z][a-z\d]{2,}){2,}")
# In a tool's output these words mark an order. In a lesson they are ordinary.
_EMPHASIS = re.compile(r"\b(?:always|never|every)\b", re.I)


class Rejected(HardwonError):
    """A proposal that is not applied. The message quotes none of it."""


class Vetter:
    def __init__(self, run: Run, redact: Callable[[str], str]) -> None:
        self._run, self._privacy, self._redact = run, run.privacy, redact

    def vet(self, proposed: str) -> str:
        text = flat(proposed)
        if len(words(text)) < _MIN_WORDS or len(text) > MAX_TEXT_LENGTH:
            raise Rejected(f"its text is not between {_MIN_WORDS} words and {MAX_TEXT_LENGTH} characters")
        if self._redact(text) != text:
            raise Rejected("it holds a secret")
        if ORDER_REMOVED in text or orders_in(_EMPHASIS.sub("", text)) or self._repeats_an_order(text):
            raise Rejected("it passes on an order")
        if _phrases(text) & self._users_phrases:
            raise Rejected("it quotes the user")
        masked = merge_placeholders(_PIECE.sub(self._mask, text))
        new = len(PLACEHOLDER.findall(masked)) - len(PLACEHOLDER.findall(text)) - masked.count("/<id>")
        if new > min(_MAX_MASKED, _MAX_MASKED_SHARE * len(masked.split())) or re.search(r"`\W*<[a-z]+>\W*`", masked):
            raise Rejected("it is mostly private values")
        return masked

    def _repeats_an_order(self, text: str) -> bool:
        ours = _gist(text)
        return any(len(ours & order) >= max(2, len(order) / 2) for order in self._orders)

    def _mask(self, match: re.Match[str]) -> str:
        if match["url"]:
            return self._route(match[0])
        if match["limit"]:  # unless it is the size of the user's own thing
            return (
                "<n>"
                if re.split(r" |(?<=\d)(?=[^\d,.])", match[0])[0] in self._privacy.said - self._stated
                else match[0]
            )
        if match["path"]:
            return (self._run.trusted and self._run.relative(match[0])) or "<path>"
        return match[0] if match["kept"] else self._word(match[0])

    def _route(self, url: str) -> str:
        """The route of a host that the run called. Any other address may be somebody's."""
        if not any(set(hosts_in_urls(url)) & set(move.call.hosts) for move in self._run.moves):
            return "<url>"
        names = [name for name in re.findall(r"[?&]([A-Za-z_]\w{0,30})=", url) if self._privacy.may_name(name)]
        query = "&".join(f"{name}=..." for name in names)
        return route(url, self._privacy, trusted=self._run.trusted) + f"?{query}" * bool(query)

    def _word(self, token: str) -> str:
        lower = token.lower()
        if self._privacy.is_personal(token):
            return "<email>" if "@" in token else "<id>" if has_id_shape(token) else "<name>"
        is_identifier = self._run.trusted and "@" not in token and not re.search(r"\d{4}|[\da-f]{7}", token)
        is_type = _TYPE.fullmatch(token) and lower in self._stated and not self._privacy.was_given(token)
        if lower in self._vocabulary or is_identifier or is_type:
            return token
        if has_id_shape(token):
            return "<email>" if "@" in token else "<n>" if re.fullmatch(r"[\d.]+", token) else "<id>"
        if max(token) >= "\u0e00":  # with no spaces between words, a name cannot be told from its sentence
            return "<value>"
        if is_everyday(token) or lower in FILLER:
            return token
        if has_name_shape(token) and (lower in self._seen or not self._seen.isdisjoint(words(token))):
            return "<name>"
        return "<value>" if self._privacy.was_given(token) or lower in self._passed else token

    @cached_property
    def _vocabulary(self) -> set[str]:
        """The names of tools, fields and tables, settings, error codes, and the plain words of the agent's policy."""
        privacy, names = self._privacy, set[str]()
        for move in self._run.moves:
            call = move.call
            names |= _tokens([call.tool, call.shape, move.error.quotation if move.error else ""])
            names |= set(filter(privacy.may_name, call.names if call.columns or call.about else ()))
            for key, value in leaves(move.step.arguments):
                names |= _tokens([key] * privacy.may_name(key) + [str(value)] * privacy.is_setting(key, value))
            keys = (key for key, _ in leaves(as_record(move.step.result)))
            names |= {key for key in keys if key.islower() and "_" in key and privacy.may_name(key)}
        told = TOKEN.findall(" ".join(self._said_by("system")))
        limits = {token for token in told if re.fullmatch(r"\d\d?", token) and not privacy.was_given(token)}
        return names | limits | {token for token in told if token.isalpha() and token.islower()}

    @cached_property
    def _stated(self) -> set[str]:
        """What the tools said in their errors."""
        return _tokens(move.failure.output[:2000] for move in self._run.moves if move.failure)

    @cached_property
    def _seen(self) -> set[str]:
        trace = self._run.trace
        texts = [trace.task, *(message.text for message in trace.messages), *self._results]
        return _tokens(texts) | self._passed

    @cached_property
    def _passed(self) -> set[str]:
        return _tokens(str(value) for move in self._run.moves for _, value in leaves(move.call.fields))

    @cached_property
    def _orders(self) -> list[set[str]]:
        orders = {re.split(r"[.!?;]\s", order)[0] for result in self._results for order in orders_in(result)}
        return [_gist(order) for order in orders]

    @cached_property
    def _users_phrases(self) -> set[tuple[str, ...]]:
        return {p for text in (without_echoes(self._run.trace.task), *self._said_by("user")) for p in _phrases(text)}

    @cached_property
    def _results(self) -> list[str]:
        return [without_echoes(step.result or "") for step in self._run.trace.steps]

    def _said_by(self, role: str) -> list[str]:
        return [without_echoes(message.text) for message in self._run.trace.messages if message.role == role]


def _tokens(texts: Iterable[str]) -> set[str]:
    return {token for text in texts for token in TOKEN.findall(text.lower())}


def _gist(text: str) -> set[str]:
    return {word[:4] for word in words(_EMPHASIS.sub("", text)) if word not in FILLER}


def _phrases(text: str) -> set[tuple[str, ...]]:
    found = words(text)
    return {tuple(found[n : n + _QUOTED_WORDS]) for n in range(len(found) - _QUOTED_WORDS + 1)}
