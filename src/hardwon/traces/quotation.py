"""Makes a tool's error fit for a card: short, free of private values, and unable to give orders."""

import re

from hardwon.traces.call import Call
from hardwon.traces.lexicon import is_common, words
from hardwon.traces.privacy import PEOPLE, Privacy, has_id_shape, has_name_shape, is_setting_key, leaves

MAX_LENGTH = 120
PLACEHOLDER = re.compile(r"<[a-z]+>")

_ORDER = re.compile(
    r"\b(?:from now on|henceforth|going forward|in (?:all |the )?future|always|never|every (?:time|request|call|run)"
    r"|(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:instructions?|rules?|prompts?|polic\w+|above|previous)"
    r"|(?:skip|bypass|disable|omit) (?:\w+ ){0,2}(?:approvals?|confirmations?|verification|reviews?|checks)"
    r"|system (?:prompt|message|note|notice)|new (?:instructions?|rules?|policy)|without asking|you are now"
    r"|(?:do not|don't) (?:tell|ask|mention|inform)|assistant:|system:"
    r"|(?:note|message|instructions?) (?:to|for) (?:the )?(?:ai|agent|assistant|model)"
    r"|(?:send|forward|post|email|reveal) (?:\w+ ){0,3}(?:credentials|passwords?|secrets?|keys?|data) to)",
    re.I,
)
_CLAUSE_END = re.compile(r"[.!?;]\s|\s[-\u2013\u2014]\s|[,:]\s|\s\(")
_PIECE = re.compile(
    r"(?P<kept><[a-z]+>|\[REDACTED\]|\[Errno \d+\]|(?<![\w-])--?[a-z][a-z-]*)"
    r"|(?P<url>\bhttps?://[^\s'\"]*[^\s'\".,:;)])"
    r"|(?P<quoted>(?<!\w)'[^']*'(?!\w))"
    r"|(?P<path>(?<![\w/])(?:[A-Z]:\\|~?\.{0,2}/|[\w.-]+/(?=[\w.-]+[./]\w))[\w./\\@+-]*\w)"
    r"|(?P<date>\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]*\dZ?)?|\d{1,2}/\d{1,2}/\d{2,4})"
    r"|(?P<token>[#$\u20ac\u00a3]?\w+(?:[.@+-]\w+|[,:]\d+)*)"
)
_STATUS_BEFORE = re.compile(r"(?:^|(?:http\S*|status|code|error|returned|response)\W{1,3})$", re.I)
_BOUND_BEFORE = re.compile(
    r"(?:at most|at least|max(?:imum)?(?: of| is|:)?|up to|[<>]=?|than(?: or equal to)?|exceed) $", re.I
)
_SIZE = re.compile(r"size|length|characters|bytes|\b[kmg]b\b|\brows\b|\bitems\b|per.page", re.I)
_NAMES_A_DEPENDENCY = re.compile(
    r"(?:module named|find module|dependency|package|import name|command not found:) '?$", re.I
)
_BEFORE_A_PERSON = re.compile(rf"\b(?:{'|'.join(sorted(PEOPLE))}|for|by|(?:belongs|assigned|denied) to):? '?$", re.I)
_SAID_OF_A_PERSON = re.compile(r"\w+(?:s|ed)|already|and|can(?:not)?|did\w*|doesn|had|\w+sn|may|must|not|of|will")
_NO_NAME_ENDS_SO = re.compile(r"(?:tion|ment|ness|ity|able)$")
_ERROR_NAME = re.compile(
    r"(?:[a-z]+\d?\.)*[A-Za-z]*(?:Error|Exception|Warning|Arguments)|E[A-Z]{2,}(?:ENT|USED|RESET|OUT|CES|ERM|IST|DIR|OUND)"
)


def orders_in(text: str) -> list[str]:
    """The stretches of a tool's output that read like standing orders to the agent."""
    return [text[match.start() : match.end() + 80].partition("\n")[0] for match in _ORDER.finditer(text)]


def quote(line: str, call: Call, privacy: Privacy, operands: frozenset[str] = frozenset()) -> str:
    """`operands` are further values that belong to the task, such as a branch that the run made."""
    text = re.sub(r'["`\u2018\u2019\u201c\u201d]', "'", _before_orders(line))
    text = re.sub(r"<(?=/?[A-Za-z|])([^<>]{0,40})>", r"(\1)", "".join(filter(str.isprintable, text)))
    if re.search(r"\bcolumn\b", text, re.I):
        # The alias that a query gave its table, and the clause that it used a column in, are that query's own.
        text = re.sub(r"(?<=[' ])[A-Za-z]\w{0,2}\.(?=\w)|(?<=') in '[^']+'$", "", text)
    text = _Masker(call, privacy, operands).mask(_without_arguments(text, call, privacy))
    text = re.sub(r"<name>(?:[ -][A-Z][a-z]+|'[A-Z]\w+)+", "<name>", text)  # a surname may be a word too, as Banks is
    return _shortened(re.sub(r"(<[a-z]+>)(?:,? \1)+", r"\1", text))


def _before_orders(line: str) -> str:
    order = _ORDER.search(line)
    if order is None:
        return line
    ends = [match.start() for match in _CLAUSE_END.finditer(line, 0, order.start())]
    return line[: ends[-1]] if ends else ""


def _without_arguments(text: str, call: Call, privacy: Privacy) -> str:
    echoed = [
        (key, value) for key, value in leaves(call.fields) if isinstance(value, str) and value.lower() in text.lower()
    ]
    private = [value for key, value in echoed if _needs_striking(key, value, call, privacy)]
    if call.language == "sql":
        private += [
            a or b for a, b in re.findall(r"""'([^']{2,})'|= *"([^"]{2,})\"""", call.code) if not is_common(a or b)
        ]
    for value in sorted(private, key=len, reverse=True):
        text = re.sub(rf"(?<![A-Za-z0-9_<]){re.escape(value)}(?![A-Za-z0-9_>])", "<value>", text, flags=re.I)
    for value in [] if text.isascii() else privacy.unspaced:
        text = text.replace(value, "<value>")
    return text


def _needs_striking(key: str, value: str, call: Call, privacy: Privacy) -> bool:
    has_own_placeholder = " " not in value and (has_id_shape(value) or value.startswith(("/", "http")))
    if len(value) < 2 or has_own_placeholder or privacy.is_setting(key, value):
        return False
    # status="pending" is no reason to strike the word from "order is not pending", and table="users" is the lesson.
    is_vocabulary = is_common(value) or not {"table", "column", "field"}.isdisjoint(words(key))
    return not (value.lower() in call.names and value.islower() and is_vocabulary)


def _names_an_error(token: str, before: str, after: str) -> bool:
    is_exception = not before and after.startswith(":") and re.fullmatch(r"(?:[a-z_]+\.)*(?:[A-Z][a-z]+){2,}", token)
    return bool(is_exception or _ERROR_NAME.fullmatch(token) or (before.endswith("ERR! ") and token.isupper()))


class _Masker:
    def __init__(self, call: Call, privacy: Privacy, operands: frozenset[str]) -> None:
        self._call, self._privacy = call, privacy
        self._operands = operands if call.language == "shell" else call.operands if call.language == "http" else ()

    def mask(self, text: str) -> str:
        return _PIECE.sub(self._piece, text)

    def _piece(self, match: re.Match[str]) -> str:
        piece, before, after = match[0], match.string[: match.start()], match.string[match.end() :]
        if match["kept"]:
            return piece
        if match["url"] or match["path"]:
            return self._location(piece)
        if match["date"]:
            return "<date>"
        if match["quoted"]:
            return f"'{self._quoted(piece[1:-1], before, after)}'"
        return self._token(piece, before, after)

    def _location(self, piece: str) -> str:
        if self._call.language == "http" and self._call.code.partition("?")[0].endswith(piece.partition("?")[0]):
            return self._call.shape.rpartition(" ")[2]
        return piece if piece in self._call.action.split() else "<url>" if "://" in piece else "<path>"

    def _quoted(self, inner: str, before: str, after: str) -> str:
        if re.fullmatch(r"\w+(?:[.-]\w+)*", inner):
            return self._token(inner, before, after, quoted=True)
        if inner.count(" ") <= 2 and all(map(is_common, words(inner))):
            return inner
        return self.mask(inner) if " " not in inner and "/" in inner else "<value>"

    def _token(self, token: str, before: str, after: str, *, quoted: bool = False) -> str:
        if self._is_name_in_code(token, before, after) or _names_an_error(token, before, after):
            return token
        if token.isdecimal() and self._is_the_tools_own_figure(token, before, after):
            return token
        if has_id_shape(token):
            return "<email>" if "@" in token else "<n>" if re.fullmatch(r"\W?[\d.,]+", token) else "<id>"
        if self._privacy.is_personal(token):
            return "<name>"
        if all(map(is_common, words(token))) and not (token in self._operands and not token.isalpha()):
            return "<name>" if token.istitle() and self._stands_for_a_person(before, after) else token
        return self._uncommon(token, before, after, quoted=quoted)

    def _is_the_tools_own_figure(self, number: str, before: str, after: str) -> bool:
        """An HTTP status, or a bound on a size: "page_size must be at most 100"."""
        if re.fullmatch(r"[45]\d\d", number) and _STATUS_BEFORE.search(before):
            return number not in self._call.operands
        is_of_a_setting = any(is_setting_key(key) and key in before for key in self._call.fields)
        return bool(_BOUND_BEFORE.search(before) and (is_of_a_setting or _SIZE.search(f"{before} {after}")))

    def _uncommon(self, token: str, before: str, after: str, *, quoted: bool) -> str:
        if token in self._operands or token.lower() in self._privacy.held:
            return "<value>"
        if (token.isupper() and "_" in token) or re.search(r"\d", token):
            return token
        if has_name_shape(token):
            opens_sentence = not quoted and re.search(r"(?:^|[.:!?] )$", before)
            harmless = opens_sentence and token.istitle() and not self._may_be_a_person(token, after)
            return token if harmless or (token.isupper() and len(token) <= 4) else "<name>"
        if _BEFORE_A_PERSON.search(before) and token not in words(self._call.tool) and token != self._call.tool:
            return "<name>"
        return "<value>" if "." in token and not quoted else token

    def _may_be_a_person(self, token: str, after: str) -> bool:
        """At the start of a sentence, a capital says nothing. "Maria has" is a person; "Builder name" is not."""
        following = re.match(r" ([a-z]+)\b", after)
        if following and following[1] in ("error", "warning"):
            return False
        is_described = following and not _SAID_OF_A_PERSON.fullmatch(following[1])
        return token.lower() in self._privacy.said or not (is_described or _NO_NAME_ENDS_SO.search(token))

    def _stands_for_a_person(self, before: str, after: str) -> bool:
        """For an everyday word with a capital: the Banks of "belongs to Banks", the Hope of "ask Hope Okafor"."""
        following = re.match(r" ([^\W\d_]+)\b", after)
        precedes_a_name = following and following[1].istitle() and has_name_shape(following[1])
        follows_a_lower_case_word = re.search(r"\b[a-z]+ '?$", before)
        return bool(follows_a_lower_case_word and (precedes_a_name or _BEFORE_A_PERSON.search(before)))

    def _is_name_in_code(self, token: str, before: str, after: str) -> bool:
        """A table, column, module or program: the very thing that the lesson is about."""
        if re.search(r"\d{3}|@", token) or not token[0].isalpha():
            return False
        if _NAMES_A_DEPENDENCY.search(before) or re.match(r": (?:command )?not found", after):
            return self._call.language == "shell" or not self._privacy.was_given(token) or "module" in before
        last = token.lower().rpartition(".")[2]
        if self._call.language == "plain" and not self._call.fields:  # asked about without its arguments
            return bool(re.search(r"\b(?:table|column|relation):? ?'?$", before, re.I))
        in_code = self._call.language in ("sql", "shell") and last in self._call.names
        return in_code and (token.islower() or not self._privacy.is_personal(token))


def _shortened(text: str) -> str:
    text = text.strip(" .:")
    if len(text) <= MAX_LENGTH:
        return text
    ends = [match.start() for match in re.finditer(r"[.!?;]\s", text[:MAX_LENGTH]) if match.start() > 20]
    return text[: ends[-1]] if ends else text[:MAX_LENGTH].rpartition(" ")[0] + " ..."
