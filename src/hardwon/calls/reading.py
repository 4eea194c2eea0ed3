"""Reads each step of a run as a `Call`, in whichever language its arguments are."""

import re
import shlex
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from hardwon.calls.http import is_url, read_http
from hardwon.calls.plain import bare_name, read_plain
from hardwon.calls.shell import read_shell
from hardwon.calls.shell_syntax import files_written
from hardwon.calls.sql import is_sql, read_sql
from hardwon.privacy.lexicon import words
from hardwon.privacy.origins import Privacy
from hardwon.traces.call import Call
from hardwon.traces.model import Step

_SQL_CLIENT = re.compile(
    r"""(?:sqlite3|psql|mysql|mariadb|duckdb) [^"'|;&]*(?:(["'])(.+)\1|(\.(?:tables|schema).*))\s*""", re.S
)
_SHELL_KEYS = frozenset({"cmd", "command", "commands", "keystrokes"})
_SHELL_TOOLS = frozenset({"bash", "exec", "sh", "shell", "terminal", "zsh"})
_SQL_KEYS = frozenset({"sql", "statement"})
_URL_KEYS = frozenset({"endpoint", "path", "route", "uri", "url"})
_FILE_TOOLS = frozenset({"dir", "directory", "edit", "editor", "file", "files", "glob", "grep", "ls", "read", "write"})


def tool_name(tool: str) -> str:
    """A model can put any text where a tool's name belongs."""
    return re.sub(r"[^\w.:/-]+", "_", tool)[:80] or "tool"


def read_calls(steps: Iterable[Step], privacy: Privacy) -> Iterator[Call]:
    scratch: set[str] = set()
    for step in steps:
        call = _read_call(step, privacy, scratch)
        if call.language == "plain" and call.effect == "edit" and {"write", "create"} & set(words(call.tool)):
            scratch.update(operand.rpartition("/")[2] for operand in call.operands if len(operand) < 300)
        yield call


def _read_call(step: Step, privacy: Privacy, scratch: set[str]) -> Call:
    tool = tool_name(step.tool)
    name = set(words(bare_name(tool)))
    is_only = len(step.arguments) == 1
    for key, value in step.arguments.items():
        rest = partial(_without, step.arguments, key)
        if line := _command_line(tool, name, key, value, is_only=is_only):
            scratch.update(files_written(line))
            if (match := _SQL_CLIENT.fullmatch(line[:4000])) and is_sql(statement := match[2] or match[3]):
                return read_sql(tool, statement, rest(), privacy)
            return read_shell(tool, line, rest(), privacy, scratch)
        if not isinstance(value, str) or not value.strip():
            continue
        may_be_sql = is_only or key in ("query", "q")
        if key in _SQL_KEYS or (may_be_sql and is_sql(value)) or (key == "query" and "sql" in name):
            return read_sql(tool, value, rest(), privacy)
        if key in _URL_KEYS and is_url(value) and ("://" in value or name.isdisjoint(_FILE_TOOLS)):
            return read_http(tool, value, rest(), privacy)
    return read_plain(tool, step.arguments, privacy)


def _without(arguments: dict[str, Any], key: str) -> dict[str, Any]:
    return {other: value for other, value in arguments.items() if other != key}


def _command_line(tool: str, name: set[str], key: str, value: object, *, is_only: bool) -> str | None:
    # A tool that is a program, such as git(args=[...]), reads like the line `git ...`.
    is_program = key in ("args", "argv") and len(name) == 1
    if not (key in _SHELL_KEYS or is_program or (is_only and name & _SHELL_TOOLS)) or name & _FILE_TOOLS:
        return None
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        wrapped = len(value) == 3 and value[1] in ("-c", "-lc")
        value = value[2] if wrapped else "\n".join(value) if key == "commands" else shlex.join(value)
    if not isinstance(value, str) or is_sql(value):
        return None
    return f"{tool} {value}" if is_program and not name & (_SHELL_TOOLS | {"run"}) else value
