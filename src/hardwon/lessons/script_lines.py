"""The scripts that a run writes for itself, and what a later version of one has that an earlier one lacks."""

import builtins
import keyword
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from hardwon.calls.language import Failure
from hardwon.lessons.run import Run
from hardwon.lessons.site.seals import Sealed, sealed
from hardwon.privacy.lexicon import is_everyday, words
from hardwon.traces.call import Call

_MAX_ADDED, _MAX_LINE = 40, 100
_NO_HANDLER = sys.maxsize
_IMPORT = re.compile(r"(?:from \S+ )?import\b|.*\brequire\(")
_DOES_NO_SETTING_UP = re.compile(r"(?:print|assert|def|class|console\.\w+|\w+\.print_\w+|raise|return)\b")
_HANDLER = re.compile(r"except\b|(?:\}\s*)?catch\b")
_STRING = re.compile(r"""(['"`])(.*?)(?:(?<!\\)\1|$)""")
_FRAME = re.compile(r"(?<=/)[\w.-]+")
_ASSIGNED = re.compile(r"""['"]?([A-Za-z_][\w.]*(?:\[['"]\w+['"]\])?)['"]?\s*(?:=(?!=)|:\s(?=\S))\s*""")
_CALLED = re.compile(r"([A-Za-z_][\w.]*)\(")
_KEYWORD = re.compile(r"[(,]\s*([A-Za-z_]\w*)=(?!=)")
_LITERAL = re.compile(r"""['"]([\w.:/-]{2,60})['"]|\b(__\w+__)\b(?![(.])""")
_DEFINED = re.compile(r"(?:class|def|function)\s+(\w+)")
_IN_ANY_SCRIPT = frozenset([*dir(builtins), *keyword.kwlist, "log", "append", "format", "join", "exit", "print_exc"])


@dataclass(frozen=True)
class Line:
    """One thing that a line does: a call, a setting, a value or an import."""

    gist: str
    """Equal for lines that do the same thing, however else they differ."""
    outline: str
    """The line without its other values."""
    text: str = ""
    sealed: Sealed = ""
    """In the place of a text whose values may be somebody's. It opens once independent tasks have written it."""
    is_tied: bool = False
    """Whether it shares a word with the error, or uses a library that the error came through."""

    @property
    def is_routine(self) -> bool:
        """A use of the language's own library that nothing ties to the error, as many scripts begin with."""
        module = re.match(r"(?:import|from) (\w+)|(\w+)\.", self.outline)
        return not self.is_tied and module is not None and (module[1] or module[2]) in sys.stdlib_module_names


def scripts(run: Run) -> dict[int, list[str]]:
    """For each step that runs the run's own code, the lines that the code has had since it was last written whole."""
    files: dict[str, list[str]] = {}
    texts = {}
    for move in run.moves:
        for write in move.call.writes if move.ran or move.call.code else ():
            name = write.path.rpartition("/")[2]
            files[name] = [*(() if write.whole else files.get(name, ())), *_split(write.text)]
        if move.call.runs_own_code:
            inline = _split(move.call.script if "\n" in move.call.script else move.call.script.replace(";", "\n"))
            texts[move.index] = [*inline, *(line for name in move.call.scripts for line in files.get(name, ()))]
    return texts


def gists(run: Run, script: Sequence[str]) -> set[str]:
    return {line.gist for line in _lines(run, script)}


def calls(run: Run, script: Sequence[str]) -> tuple[str, ...]:
    """The gists of its first calls, as far as they are fit to keep."""
    found = dict.fromkeys(line.gist for line in _lines(run, script) if line.gist.endswith("("))
    return tuple(islice((gist for gist in found if _is_fit(gist, run)), _MAX_ADDED))


def defined_in(script: Sequence[str]) -> set[str]:
    return {match[1] for text in script if (match := _DEFINED.match(text))}


def imports(script: Sequence[str], module: str) -> bool:
    return any(_IMPORT.match(text) and re.search(rf"\b{re.escape(module)}\b", text) for text in script)


def added(run: Run, before: Sequence[str], after: Sequence[str], failure: Failure[Call]) -> tuple[Line, ...]:
    """Fit for a card, and in the script's order."""
    old = gists(run, before) | {f"{name}(" for name in defined_in(after)}
    found: dict[str, Line] = {}
    is_tied = _ties(failure, after)
    for line in _lines(run, after):
        is_new = len(found) < _MAX_ADDED and line.gist not in old and line.gist not in found
        if is_new and _is_fit(line.outline, run) and not _holds_data(line.outline, run):
            found[line.gist] = _as_kept(replace(line, is_tied=is_tied(line)), run)
    return tuple(found.values())


def _as_kept(line: Line, run: Run) -> Line:
    if not _is_fit(line.text, run):
        return replace(line, text="")
    if _holds_data(line.text, run):
        return replace(line, text="", sealed=sealed(line.text, *run.privacy.ties))
    return line


def _holds_data(text: str, run: Run) -> bool:
    """What a script has in quotes may be anybody's, unless it is everyday words."""
    return not run.trusted and not all(is_everyday(match[2]) for match in _STRING.finditer(text))


def _ties(failure: Failure[Call], script: Sequence[str]) -> Callable[[Line], bool]:
    error = set(words(failure.error.line[:300])) - _IN_ANY_SCRIPT - {"error"}
    said = {word for word in error if len(word) > 3}
    passed = error | {name.partition(".")[0] for name in _FRAME.findall(failure.output[-4000:])}
    taken = (re.findall(r"\w+", text) for text in script if text.startswith(("from ", "import ")))
    libraries = {name: names[1] for names in taken for name in names[1:]}

    def is_tied(line: Line) -> bool:
        if line.gist.startswith("import "):
            return not error.isdisjoint(words(line.outline))
        head, dot, _ = line.outline.partition("(")[0].partition(".")
        library = libraries.get(head, head if dot else None)
        return library in passed or not said.isdisjoint(words(line.text or line.outline))

    return is_tied


def _lines(run: Run, script: Sequence[str]) -> Iterator[Line]:
    read = run.once(_reader)
    return (line for text in script for line in read(text))


def _reader(run: Run) -> Callable[[str], tuple[Line, ...]]:
    """The versions of a script have most of their lines in common."""
    return cache(lambda text: tuple(_read(text)))


def _split(code: str) -> list[str]:
    """An item on a line of its own is shown with the list that it is in. What handles an error does not cure it."""
    lines, opening, handler = [], "", _NO_HANDLER
    for raw in code.splitlines()[:400]:
        text = re.sub(r"\s+# .*", "", raw[:400]).strip().rstrip(",;")
        indent = len(raw) - len(raw.lstrip())
        if not text or indent > handler:
            continue
        handler = indent if _HANDLER.match(text) else _NO_HANDLER
        if opening and _LITERAL.fullmatch(text):
            lines.append(f"{opening}..., {text}]")
        elif handler == _NO_HANDLER and not text.startswith(("#", "//")):
            lines.append(text)
            opening = text if text.endswith("[") else ""
    return lines


def _read(text: str) -> Iterator[Line]:
    if _IMPORT.match(text):
        yield Line(f"import {text}", text, text)
    if _IMPORT.match(text) or _DOES_NO_SETTING_UP.match(text):
        return
    is_whole = len(text) <= _MAX_LINE and all(text.count(a) == text.count(b) for a, b in ("()", "[]", "{}"))
    whole = text.rstrip(":") * is_whole
    called = next((name for name in _CALLED.findall(text) if name.rpartition(".")[2] not in _IN_ANY_SCRIPT), "")
    assigned = _ASSIGNED.match(text)
    # `x = f()` is a call, whatever x is called; `DEBUG = f()` and `a.b = f()` set something.
    if assigned and (not called or assigned[1].isupper() or not assigned[1].isidentifier()):
        yield Line(f"{assigned[1]}=", f"{assigned[0]}...", whole)
    elif called:
        outline = f"{called}()" if f"{called}()" in text else f"{called}(...)"
        yield Line(f"{called.rpartition('.')[2]}(", outline, whole)
    yield from (Line(f"{name}=", f"{name}=...", whole) for name in _KEYWORD.findall(text))
    yield from (Line(f"'{match[1] or match[2]}'", match[0], whole) for match in _LITERAL.finditer(text))


def _is_fit(text: str, run: Run) -> bool:
    privacy, tokens = run.privacy, re.findall(r"\w+(?:[@-]\w+)*", text)
    if len(text) > _MAX_LINE or "`" in text or re.search(r"/(?:home|Users)/", text):
        return False
    if any(privacy.is_personal(token) or "@" in token for token in tokens):
        return False
    return run.trusted or all(
        privacy.may_name(t) and not (privacy.is_users_word(t) or t.lower() in privacy.held) for t in tokens
    )
