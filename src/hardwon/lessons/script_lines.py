"""The scripts that a run writes for itself, and what a later version of one has that an earlier one lacks."""

import builtins
import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hardwon.lessons.run import Run

_MAX_ADDED, _MAX_LINE = 40, 100
_IMPORT = re.compile(r"(?:from \S+ )?import\b|.*\brequire\(")
_DOES_NO_SETTING_UP = re.compile(r"(?:print|assert|def|class|console\.\w+|raise|return)\b")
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


def gists(script: Sequence[str]) -> set[str]:
    return {line.gist for text in script for line in _read(text)}


def defined_in(script: Sequence[str]) -> set[str]:
    return {match[1] for text in script if (match := _DEFINED.match(text))}


def imports(script: Sequence[str], module: str) -> bool:
    return any(_IMPORT.match(text) and re.search(rf"\b{re.escape(module)}\b", text) for text in script)


def added(run: Run, before: Sequence[str], after: Sequence[str]) -> tuple[Line, ...]:
    """Fit for a card, and in the script's order."""
    old = gists(before) | {f"{name}(" for name in defined_in(after)}
    found: dict[str, Line] = {}
    for line in (line for text in after for line in _read(text) if line.gist not in old):
        if _is_fit(line.outline, run):
            found.setdefault(line.gist, line if _is_fit(line.text, run) else replace(line, text=""))
    return tuple(found.values())[:_MAX_ADDED]


def _split(code: str) -> list[str]:
    """An item on a line of its own is shown with the list that it is in."""
    lines, opening = [], ""
    for raw in code.splitlines()[:400]:
        text = re.sub(r"\s+# .*", "", raw[:400]).strip().rstrip(",;")
        if opening and _LITERAL.fullmatch(text):
            lines.append(f"{opening}..., {text}]")
        elif text and not text.startswith(("#", "//")):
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
