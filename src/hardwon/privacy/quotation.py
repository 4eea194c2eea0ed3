"""Makes a tool's error fit for a card: short, free of private values, and unable to give orders."""

import re

from hardwon.privacy.lexicon import is_common, words
from hardwon.privacy.masking import Masker
from hardwon.privacy.orders import before_orders
from hardwon.privacy.origins import Privacy, has_id_shape, leaves
from hardwon.privacy.speech import echoed_phrases, is_english
from hardwon.traces.call import Call

MAX_LENGTH = 120
PLACEHOLDER = re.compile(r"<[a-z]+>")

_QUOTATION_MARK = re.compile(r'["`\u2018\u2019\u201c\u201d]')
_TAG = re.compile(r"<(?=/?[A-Za-z|])([^<>]{0,40})>")
# The alias that a query gave its table, and the clause that it used a column in, are that query's own.
_ALIAS_OR_CLAUSE = re.compile(r"(?<=[' ])[A-Za-z]\w{0,2}\.(?=\w)|(?<=') in '[^']+'$")
_NAME_AND_SURNAME = re.compile(r"<name>(?:[ -][A-Z][a-z]+|'[A-Z]\w+)+")  # a surname may be a word too, as Banks is
_REPEATED_PLACEHOLDER = re.compile(r"(<[a-z]+>)(?:,? \1)+")
_SQL_LITERAL = re.compile(r"""'([^']{2,})'|= *"([^"]{2,})\"""")


def quote(line: str, call: Call, privacy: Privacy, operands: frozenset[str] = frozenset()) -> str:
    """`operands` are further values that belong to the task, such as a branch that the run made."""
    text = _without_markup(before_orders(line))
    if re.search(r"\bcolumn\b", text, re.I):
        text = _ALIAS_OR_CLAUSE.sub("", text)
    text = _without_users_phrases(_without_arguments(text, call, privacy), privacy)
    text = _NAME_AND_SURNAME.sub("<name>", Masker(text, call, privacy, operands).masked())
    return _shortened(merge_placeholders(text))


def merge_placeholders(text: str) -> str:
    return _REPEATED_PLACEHOLDER.sub(r"\1", text)


def _without_markup(line: str) -> str:
    """Nothing is left that could close the quotation, or pass for a tag or a placeholder."""
    return _TAG.sub(r"(\1)", _QUOTATION_MARK.sub("'", "".join(filter(str.isprintable, line))))


def _without_arguments(text: str, call: Call, privacy: Privacy) -> str:
    echoed = [
        (key, value) for key, value in leaves(call.fields) if isinstance(value, str) and value.lower() in text.lower()
    ]
    private = [value for key, value in echoed if _needs_striking(key, value, call, privacy)]
    if call.language == "sql":
        literals = (single or double for single, double in _SQL_LITERAL.findall(call.code))
        private += [literal for literal in literals if literal.lower() in text.lower() and not is_common(literal)]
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


def _without_users_phrases(text: str, privacy: Privacy) -> str:
    """Outside English no word stands out as a name, so whatever the error repeats of the user's speech goes."""
    if text.isascii() and is_english(text):
        return text
    struck = list(text)
    for phrase in echoed_phrases(text, privacy.speech):
        if not any(map(is_common, phrase.split())):
            for match in re.finditer(re.escape(phrase), text):
                struck[match.start() : match.end()] = "\0" * len(phrase)
    return re.sub("\0+", "<value>", "".join(struck))


def _shortened(text: str) -> str:
    text = text.strip(" .:")
    if len(text) <= MAX_LENGTH:
        return text
    ends = [match.start() for match in re.finditer(r"[.!?;]\s", text[:MAX_LENGTH]) if match.start() > 20]
    return text[: ends[-1]] if ends else (text[:MAX_LENGTH].rpartition(" ")[0] or text[: MAX_LENGTH - 4]) + " ..."
