"""The languages, and the reading of each step in the first that takes it."""

import re
from typing import Any

from hardwon.calls.browser.language import Browser
from hardwon.calls.http import Http
from hardwon.calls.language import Failure, Language, Reading
from hardwon.calls.plain import Plain
from hardwon.calls.shell import Shell
from hardwon.calls.signature import error_signature
from hardwon.calls.sql import Sql
from hardwon.traces.call import Call
from hardwon.traces.model import Step

_IN_ORDER: tuple[Language[Any], ...] = (
    Sql(),
    Shell(),
    Browser(),
    Http(),
    Plain(),  # takes whatever is left
)
LANGUAGES = {language.name: language for language in _IN_ORDER}


def tool_name(tool: str) -> str:
    """A model can put any text where a tool's name belongs."""
    return re.sub(r"[^\w.:/-]+", "_", tool)[:80] or "tool"


def language_of(call: Call) -> Language[Any]:
    return LANGUAGES[call.language]


def read_call(step: Step, reading: Reading) -> Call:
    tool = tool_name(step.tool)
    call: Call = next(filter(None, (language.read(tool, step, reading) for language in _IN_ORDER)))
    reading.own_files.update(write.path.rpartition("/")[2] for write in call.writes if write.whole)
    return call


def read_failure(call: Call, output: str, reading: Reading, operands: frozenset[str] = frozenset()) -> Failure[Call]:
    """`operands` are further values that belong to the task, such as a branch that the run made."""
    error = error_signature(output, call, reading.privacy, operands, trusted=reading.trusted)
    place = language_of(call).place(call, error)
    return Failure(call, error.at(place) if place else error, output, reading)
