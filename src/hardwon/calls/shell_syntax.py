"""Takes a shell line apart into simple commands, with tree-sitter. It need not be valid: a slip may be the error."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from hardwon.calls.tools import bare_name, is_file_tool
from hardwon.privacy.lexicon import words

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_KEYS = frozenset({"cmd", "command", "commands", "keystrokes"})
_TOOLS = frozenset({"bash", "exec", "sh", "shell", "terminal", "zsh"})
# An unquoted URL is read as the one word that it was meant to be, or a piece of it would pass for a program.
_URL = re.compile(r"""https?://(?:[^\s'"`&()|;<>]|&(?=\w)|\([\w,%.-]*\))+""")
_DISARMED, _ARMED = str.maketrans("&()", "\ue000\ue001\ue002"), str.maketrans("\ue000\ue001\ue002", "&()")
_MAX_LENGTH, _MAX_COMMANDS, _MAX_DEPTH = 50_000, 60, 100


@dataclass(frozen=True)
class SimpleCommand:
    words: tuple[str, ...]
    """Without their quotes. Assignments in front are among them."""
    quoted: frozenset[str] = frozenset()
    output: str = ""
    """The file that it is redirected into."""
    appends: bool = False
    input: str = ""
    """Its here-document."""
    is_piped: bool = False
    """Whether it feeds another command, whose exit code the line then has."""
    is_fed: bool = False
    in_subshell: bool = False


def command_line(tool: str, key: str, value: object, *, is_only: bool) -> str | None:
    """The shell line that an argument holds, if it does."""
    if key not in _KEYS and key not in ("args", "argv") and not is_only:
        return None
    name = set(words(bare_name(tool)))
    # A tool that is a program, such as git(args=[...]), reads like the line `git ...`.
    is_program = key in ("args", "argv") and len(name) == 1 and isinstance(value, list)
    if not (key in _KEYS or is_program or (is_only and name & _TOOLS)) or is_file_tool(tool):
        return None
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        wrapped = len(value) == 3 and value[1] in ("-c", "-lc")
        value = value[2] if wrapped else "\n".join(value) if key == "commands" else shlex.join(value)
    if not isinstance(value, str):
        return None
    return f"{tool} {value}" if is_program and not name & (_TOOLS | {"run"}) else value


@cache
def _grammar() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


@lru_cache(maxsize=256)
def simple_commands(line: str) -> tuple[SimpleCommand, ...]:
    from tree_sitter import Parser

    text = _URL.sub(lambda url: url[0].translate(_DISARMED), line[:_MAX_LENGTH])
    tree = Parser(_grammar()).parse(text.encode(errors="replace"))
    return tuple(_commands(tree.root_node, 0)[:_MAX_COMMANDS])


def _commands(node: "Node", depth: int) -> list[SimpleCommand]:
    if node.type in ("command", "declaration_command", "variable_assignment", "unset_command"):
        return [_command(node)]
    if depth > _MAX_DEPTH or node.type in ("test_command", "command_substitution", "heredoc_body"):
        return []
    if node.type == "redirected_statement":
        return _redirected(node, depth)
    parts = [found for child in node.named_children[:_MAX_COMMANDS] if (found := _commands(child, depth + 1))]
    if node.type == "pipeline":
        parts = [
            [*part[:-1], replace(part[-1], is_piped=n < len(parts) - 1, is_fed=n > 0)] for n, part in enumerate(parts)
        ]
    return [replace(c, in_subshell=True) if node.type == "subshell" else c for part in parts for c in part]


def _command(node: "Node") -> SimpleCommand:
    parts = [node] if node.type == "variable_assignment" else [c for c in node.children if "redirect" not in c.type]
    quoted = frozenset(
        _word(part)
        for part in parts
        if _text(part)[:1] in "'\"" or (part.type == "concatenation" and any(q in _text(part) for q in "'\""))
    )
    return SimpleCommand(tuple(map(_word, parts)), quoted)


def _redirected(node: "Node", depth: int) -> list[SimpleCommand]:
    """The redirections are the last command's. What follows a here-document's opening stands inside its node."""
    body = node.child_by_field_name("body")
    *before, last = (_commands(body, depth + 1) if body else None) or [SimpleCommand(())]
    after: list[SimpleCommand] = []
    for part in _redirections(node):
        if part.type == "heredoc_body":
            last = replace(last, input=_text(part))
        elif part.type == "file_redirect":
            last = _with_target(last, part)
        else:
            after += _commands(part, depth + 1)
            last = replace(last, is_piped=last.is_piped or part.type == "pipeline")
    return [*before, last, *after]


def _redirections(node: "Node") -> Iterator["Node"]:
    for redirection in node.children_by_field_name("redirect"):
        yield from redirection.named_children if redirection.type == "heredoc_redirect" else [redirection]


def _with_target(command: SimpleCommand, redirection: "Node") -> SimpleCommand:
    operator = next((child.type for child in redirection.children if not child.is_named), "")
    target, *more = [_word(part) for part in redirection.children_by_field_name("destination")] or [""]
    command = replace(command, words=(*command.words, *more))
    is_file = operator in (">", ">>", "&>") and not target.startswith("/dev/")
    return replace(command, output=target, appends=operator == ">>") if is_file else command


def _word(node: "Node") -> str:
    if node.type in ("raw_string", "string"):
        return _text(node)[1:-1]
    if node.type in ("concatenation", "command_name", "variable_assignment"):
        return "".join(map(_word, node.children))
    return _text(node)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace").translate(_ARMED)
