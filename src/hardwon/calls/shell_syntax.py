"""Takes a shell line apart into simple commands. It need not be valid: a slip in it may be the very error."""

import re
import shlex
from collections.abc import Iterator

_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?")
_QUOTATION = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"?""", re.S)  # open-ended, or each quote would rescan the rest
_DISCARDED_OUTPUT = re.compile(r"\d?>&\d|\d?>\s*/dev/null")
_WRITTEN_PATH = re.compile(r"(?:(?<![>-])>|\btee)\s*([\w./-]{1,200})")
_REDIRECTIONS = (">", ">>", "&>", "<")
_PUNCTUATION = "();<>|&\n"


def files_written(line: str) -> set[str]:
    """The names of the files that a line redirects into."""
    return {path.rpartition("/")[2] for path in _WRITTEN_PATH.findall(_without_heredocs(line))}


def simple_commands(line: str) -> Iterator[tuple[list[str], bool]]:
    """Each command's words, and whether it redirects into a file."""
    tokens = _tokens(line)
    parts: list[str] = []
    writes = False
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token in _REDIRECTIONS or before in _REDIRECTIONS:
            writes = writes or token in (">", ">>")
        elif token and not token.strip(_PUNCTUATION):
            if parts:
                yield parts, writes
            parts, writes = [], False
        elif token:
            parts.append(token)


def _tokens(line: str) -> list[str]:
    # Long quotations are scripts and messages. Cutting them first spares the slow lexer.
    text = _QUOTATION.sub(_shortened, _without_heredocs(line[:50_000]).replace("$(pwd)", "$PWD"))[:2000]
    lexer = shlex.shlex(_DISCARDED_OUTPUT.sub(" ", text), posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        return list(lexer)
    except ValueError:  # an unclosed quote
        return text.split()


def _shortened(quotation: re.Match[str]) -> str:
    return quotation[0] if len(quotation[0]) <= 200 else "'long text'"


def _without_heredocs(line: str) -> str:
    kept, terminator = [], None
    for text in line.split("\n"):
        if terminator is None:
            match = _HEREDOC.search(text)
            terminator = match and match[1]
            kept.append(_HEREDOC.sub("", text))
        elif text.strip() == terminator:
            terminator = None
    return "\n".join(kept).replace("\\\n", " ")
