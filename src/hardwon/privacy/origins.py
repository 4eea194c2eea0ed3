"""Which values of a run belong to its task or its customer.

A value is private by its origin (the user said it, or a record holds it) and by its shape (it looks like an id, an
amount or a name). How often it was seen does not matter: customers come back.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from hardwon.privacy.lexicon import PEOPLE, UNSPACED, is_common, is_everyday, is_proper, words
from hardwon.traces.model import Trace

_PERSONAL = PEOPLE | frozenset(
    """address allergy bcc birth birthday cc city diagnosis dob email employer firstname fullname gender iban lastname
    mail medication mobile name nickname passport password phone postcode religion secret ssn street surname token town
    zip""".split()  # noqa: SIM905
)
_THINGS = frozenset({"column", "database", "db", "field", "format", "function", "index", "module", "schema", "table"})
_FREE_TEXT = frozenset({"body", "comment", "content", "keyword", "message", "note", "q", "query", "subject", "text"})
_PRIVATE_TEXT = _PERSONAL | {"condition", "description", "filename", "notes", "subject", "summary", "title"}
_IDENTIFYING = frozenset({"id", "ids", "number", "pin", "ref", "reference", "uuid"})
_CATEGORIES = frozenset({"format", "kind", "level", "method", "mode", "source", "state", "status", "type", "unit"})
_SETTINGS = frozenset(
    """batch chunk concurrency depth dpi jobs limit ms parallel per results retries seconds size timeout tokens version
    workers""".split()  # noqa: SIM905
)
_SIZES = _SETTINGS | {"block", "buffer", "file", "max", "min", "page", "pool", "sample", "window"}  # unlike `shoe_size`
CHOICES = _CATEGORIES | frozenset(
    """accept algorithm backend browser charset cipher codec column compiler compression config db dialect driver
    encoding engine env environment field flag fmt index lang language layout lib library locale model module option
    output package parser platform preset protocol quality queue region reporter runtime schema scheme settings
    sort strategy style table template theme tier timezone tz units variant version""".split()  # noqa: SIM905
)
"""Arguments that pick one of the tool's own alternatives, so that even an unusual value is nobody's."""
_CODE = frozenset({"cmd", "code", "command", "script", "selector", "sql", "url"})
_SELECTORS = frozenset({"css", "locator", "selector", "xpath"})
_MONEY = frozenset({"amount", "balance", "budget", "cost", "credit", "fare", "fee", "price", "spend", "total"})
_MAX_TIES = 20

TOKEN = re.compile(r"\w+(?:[.@+-]\w+)*")
_TECHNICAL = re.compile(
    r"v\d{1,2}(?:\.\d{1,2})*(?:(?:alpha|beta)\d?)?|(?:\w{1,5}\.)?utf-?\d\d?|latin-?1|iso-?8601|rfc-?\d{3,4}|sha-?\d{1,3}"
    r"|(?:python|pip|py|sqlite|psycopg|oauth|ipv|http|md|mp|u?int|float|base|tls|ec)\d{1,3}(?:\.\d{1,2})?|s3|k8s|2fa|i18n|x86_64"
    r"|(?:us|eu|ap|sa|ca)-[a-z]{4,9}-?\d",
    re.I,
)
_SETTING_VALUE = re.compile(r"[A-Za-z][\w.+-]{0,39}(?:/[a-z][a-z+-]{1,20})?")
DOCUMENT = r"\.(?:csv|docx?|eml|jpe?g|mp[34]|pdf|png|pptx?|tiff?|wav|xlsx?|zip)\b"
_COLUMN_TYPE = re.compile(r"(?:\w*int(?:eger)?|text|\w*char\w*|real|numeric|decimal|float|double|timestamp)\b", re.I)
_LABELLED_LINE = re.compile(r"^[-* ]{0,4}([A-Za-z][\w ]{1,24}): +(.{1,80})$", re.M)
_INTRODUCTION = re.compile(r"(?:name is|name's|i am|i'm|this is|called|named)\s+(\w+)(?:\s+(\w+))?", re.I)
_DOCUMENT_NAME = re.compile(f".+{DOCUMENT}", re.I)


def has_id_shape(token: str) -> bool:
    """Anything with a digit or an @ in it, except the likes of `v2` and `utf-8`."""
    return ("@" in token or any(map(str.isdigit, token))) and not _TECHNICAL.fullmatch(token)


def has_name_shape(token: str) -> bool:
    """`Garcia`, `O_Brien` or a booking code such as `XEWRDA`, but not `Forbidden`, `ValueError` or `PYTHONPATH`."""
    return token[:1].isupper() and len(token) > 1 and not is_everyday(token)


def is_document(token: str) -> bool:
    """The name of a file that people, not programs, make."""
    return bool(_DOCUMENT_NAME.fullmatch(token))


@lru_cache(maxsize=4096)
def is_personal_key(key: str) -> bool:
    parts = {word.removesuffix("s") for word in words(key)} | set(words(key))
    return bool(parts & _PERSONAL) and not parts & _THINGS


def is_identifying_key(key: str) -> bool:
    return is_personal_key(key) or not _IDENTIFYING.isdisjoint(words(key))


def is_money_key(key: str) -> bool:
    return not _MONEY.isdisjoint(words(key))


def is_setting_key(key: str) -> bool:
    return not _SETTINGS.isdisjoint(words(key))


def _is_a_name(word: str) -> bool:
    return word.istitle() or not is_common(word)


def _is_echo(characters: str, speech: str) -> bool:
    """Japanese writes its grammar in hiragana, and seldom its names."""
    return characters in speech and not re.search("[\u3040-\u309f]", characters)


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar in a JSON value, with the key that it stands under."""
    if isinstance(value, dict):
        for name, inner in value.items():
            inherited = key if is_personal_key(key) and not is_common(str(name)) else str(name)
            yield from leaves(inner, inherited)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from leaves(inner, key)
    else:
        yield key, value


def as_record(result: str | None) -> Any:
    """A result that is a JSON object or list, parsed; otherwise None."""
    if not result or result.lstrip()[:1] not in ("{", "["):
        return None
    try:
        return json.loads(result)
    except (ValueError, RecursionError):
        return None


def _describes_columns(record: Any) -> bool:
    """There, `name` is a column's."""
    types = [value for key, value in leaves(record) if key.lower() in ("type", "data_type") and isinstance(value, str)]
    return bool(types) and sum(bool(_COLUMN_TYPE.match(value)) for value in types) * 2 > len(types)


class Privacy:
    """What one run knows about where its values came from. Tokens are compared in lower case."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def is_setting(self, key: str, value: Any, *, offered_in: str = "") -> bool:
        """Whether an argument's value is a way of calling the tool, such as `format="json"`, and so may be shown."""
        parts = set(words(key))
        if is_identifying_key(key) or is_money_key(key):
            return False
        if value is None or isinstance(value, bool):
            return True
        if not isinstance(value, str):
            is_technical = is_setting_key(key) and is_everyday(key) and ("size" not in parts or parts <= _SIZES)
            return is_technical and abs(value) <= 10**6 and str(value) not in self.said
        if parts & _SELECTORS:
            return len(value) <= 60 and all(is_common(word) and not self.is_personal(word) for word in words(value))
        if value in (",", ";", "|", "\t"):
            return True
        is_a_word = _SETTING_VALUE.fullmatch(value) and not is_document(value) and self.may_name(value)
        return bool(is_a_word) and not parts & _FREE_TEXT and self._is_choice(parts, value, offered_in.lower())

    def _is_choice(self, key: set[str], value: str, error: str) -> bool:
        """Whether a word is one of the tool's alternatives, as against a thing of the task's."""
        is_offered = value.lower() in TOKEN.findall(error)
        if is_everyday(value):
            return bool(key & _CATEGORIES) or is_offered or not self.was_given(value)
        if _TECHNICAL.fullmatch(value):
            return not self.was_given(value)
        is_asked_for = bool(key) and key <= set(words(error))
        is_likely = bool(key & CHOICES) or is_offered or is_asked_for or len(value) <= 2
        return is_likely and not has_name_shape(value) and not self.was_given(value)

    def may_name(self, token: str) -> bool:
        """Whether a word in the place of a name in code (a flag, a program, a field) may be shown."""
        return not has_id_shape(token) and not self.is_personal(token)

    def is_users_word(self, token: str) -> bool:
        """Whether the user said it or a part of it, and that is no everyday word: a project, a team, a client."""
        said = (part for part in [token.lower(), *words(token)] if part in self.said and not part.isdecimal())
        return not all(map(is_everyday, said)) and not _TECHNICAL.fullmatch(token)

    is_named_by_user = is_users_word

    def is_personal(self, token: str) -> bool:
        """Whether the run holds this as somebody's name, address or the like."""
        if not self._personal:
            return False
        if token.lower() in self._personal and (token[:1].isupper() or _is_a_name(token)):
            return True
        parts = re.split(r"[._+/-]", token.lower())
        return len(parts) > 1 and any(part in self._personal and _is_a_name(part) for part in parts)

    def phrases_in(self, text: str) -> list[str]:
        """What a text repeats that no test of single words finds: a title, or a name in an unspaced script."""
        lowered = text.lower()
        found = [value for value in self._phrases if value in lowered]
        for run in re.findall(f"{UNSPACED}{{3,}}", text):
            echoed = {
                n for at in range(len(run) - 2) if _is_echo(run[at : at + 3], self.speech) for n in range(at, at + 3)
            }
            found += "".join(char if n in echoed else " " for n, char in enumerate(run)).split()
        return found

    def was_given(self, token: str) -> bool:
        """Whether the user said it or a record holds it."""
        return token.lower() in self.said or token.lower() in self.held

    def may_be_data(self, word: str) -> bool:
        """For a word that may as well be a program's subcommand: whether it is a name, was given, or was listed."""
        return is_proper(word) or self.was_given(word) or word in self._listed

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(
            word for step in self._trace.steps if step.succeeded for word in (step.result or "")[:4000].split()
        )

    @cached_property
    def errors(self) -> tuple[str, ...]:
        """How each failed call's output ends."""
        return tuple((step.result or "")[-2000:] for step in self._trace.steps if step.failed)

    @cached_property
    def said(self) -> frozenset[str]:
        return frozenset(TOKEN.findall(self.speech.lower()))

    @cached_property
    def ties(self) -> list[str]:
        """Who and what the run was for, the surest first. Two runs that share one of these are not independent."""
        passed = (leaf for step in self._trace.steps for leaf in leaves(step.arguments))
        ids = dict.fromkeys(str(value).lower() for key, value in passed if value and is_identifying_key(key))
        return [*filter(None, [self._trace.subject]), *list(ids)[:_MAX_TIES], self._trace.task]

    @cached_property
    def details(self) -> frozenset[str]:
        """In lower case, whole values such as a town or an employer. A bare `name` may be anything's."""
        fields = ((words(key), value) for key, value in self._recorded | self._passed if is_personal_key(key))
        return frozenset(value.lower() for key, value in fields if key[-1] in _PERSONAL - PEOPLE and key != ["name"])

    @cached_property
    def held(self) -> frozenset[str]:
        """The words of the short values in records, other than a record's status or type."""
        return frozenset(
            token
            for key, value in self._recorded
            if key and len(value) <= 80 and _CATEGORIES.isdisjoint(words(key))
            for token in TOKEN.findall(value.lower())
        )

    @cached_property
    def handled(self) -> frozenset[str]:
        """The words of the data that went through the run's calls: arguments, and rows that have no keys."""
        passed = (value for key, value in self._passed if (CHOICES | _CODE).isdisjoint(words(key)))
        rows = (value for key, value in self._recorded if not key)
        return frozenset(
            token for value in (*passed, *rows) if len(value) <= 80 for token in TOKEN.findall(value.lower())
        )

    @cached_property
    def _phrases(self) -> set[str]:
        fields = (
            (set(words(key)), value.lower()) for key, value in self._recorded | self._passed if 1 < len(value) <= 80
        )
        return {
            value
            for key, value in fields
            if re.search(UNSPACED, value) or (key & _PRIVATE_TEXT and " " in value.strip())
        }

    @cached_property
    def _personal(self) -> frozenset[str]:
        values = [value for key, value in [*self._recorded, *self._passed] if len(value) <= 80 and is_personal_key(key)]
        values += [value for key, value in self._labelled if is_personal_key(key)]
        values += [name for names in _INTRODUCTION.findall(self.speech) for name in names if _is_a_name(name)]
        if self._trace.subject:
            values.append(self._trace.subject)
        text = " ".join(values).lower()
        return frozenset([*TOKEN.findall(text), *re.findall(r"[^\W\d_]{2,}", text)])

    @cached_property
    def speech(self) -> str:
        return "\n".join([self._trace.task, *(m.text for m in self._trace.messages if m.role == "user")])

    @cached_property
    def _recorded(self) -> set[tuple[str, str]]:
        records = (as_record(step.result) for step in self._trace.steps if not step.failed)
        records = (record for record in records if not _describes_columns(record))
        return {(key, value) for record in records for key, value in leaves(record) if isinstance(value, str)}

    @cached_property
    def _labelled(self) -> list[tuple[str, str]]:
        """The fields of records that come as text, such as "Name: Ada". What a command prints is no record."""
        results = (
            step.result or "" for step in self._trace.steps if step.succeeded and _CODE.isdisjoint(step.arguments)
        )
        return [field for result in results for field in _LABELLED_LINE.findall(result[:2000])]

    @cached_property
    def _passed(self) -> set[tuple[str, str]]:
        passed = (leaf for step in self._trace.steps for leaf in leaves(step.arguments))
        return {(key, value) for key, value in passed if isinstance(value, str)}
