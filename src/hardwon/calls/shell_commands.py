"""One command of a shell line: which program runs, with which options, on what."""

import re
from dataclasses import dataclass

from hardwon.calls.http import route
from hardwon.calls.language import Reading
from hardwon.calls.plain import patched_files
from hardwon.calls.shell_syntax import SimpleCommand
from hardwon.calls.shell_words import (
    OPTION,
    PATH,
    PURPOSE,
    SCRIPT,
    is_fixed_word,
    is_login,
    is_package,
    is_plain,
    shown_option,
    shown_program,
    shown_value,
    shown_variable,
)
from hardwon.privacy.lexicon import is_common, is_everyday
from hardwon.traces.call import ELLIPSIS, Effect, Write

__all__ = ["SCRIPT", "WRAPPERS", "Command", "moves_files", "read_command"]


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOOKS = _set(
    """[ ag awk basename cat cd cmp column cut date df diff dirname du echo egrep env fd file find grep head jq less ls
    more nl od printenv printf ps pwd readlink realpath rg sed sleep sort stat tail test tr tree true type uname uniq
    wc whereis which whoami xxd"""
)
_EDITS = _set("apply_patch cp ed ln mkdir mv patch rm rmdir tee touch")
WRAPPERS = {
    "env": "-u -C",
    "sudo": "-u -g -C --user --group",
    "timeout": "-k -s",
    "gtimeout": "-k -s",
    "xargs": "-I -n -P -L -d",
    "time": "",
    "nohup": "",
}
"""Programs that run the rest of the line, each with its options that take a value."""
_UNDOING = _set("apply checkout clean merge pull rebase reset restore stash switch")
_LOOKING_VERBS = _set(
    "blame describe diff get grep help info inspect list log logs ls ps search show status version view"
)
_NAMING_VERBS = _set("activate add config exec install restart run start up use")
_GIT_GROUPS = _set("lfs stash submodule worktree")
"""Commands of git that have verbs of their own."""
_COMPILERS = _set("cargo dotnet go swift")
"""Their bare `run` starts the project, where a task runner's lists its tasks."""
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|bash|sh|zsh|source|\.")
_VERSION = re.compile(r"v?\d\d?(?:\.\d\d?){0,2}")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.S)
_VARIABLE = re.compile(r"[A-Z][A-Z_]+=\S+")
_ROUTE = re.compile(r"https?://\S+|/?[\w.-]+(?:/[\w.{}:-]+)+(?:\?\S*)?")
_SED_TEXT = re.compile(r"(?:^|[\d/$])[aic](?:\\\s*|\s+)(.+)|s([/|#])(?:\\.|(?!\2)[^\\])*\2((?:\\.|(?!\2)[^\\])*)", re.S)


@dataclass(frozen=True)
class Command:
    """`prefix`, `head`, `options` and `tail` are fit for a card."""

    syntax: SimpleCommand
    prefix: tuple[str, ...]
    """Variables and wrappers: `CI=1`, `sudo -u postgres`."""
    head: tuple[str, ...]
    """The words that say what runs: `git push`, `python -m pytest`, `python tests/runtests.py`."""
    tail: tuple[str, ...]
    """Options as they are, and one ellipsis for each stretch of the task's own operands."""
    operands: tuple[str, ...]
    effect: Effect
    program: str = ""
    """As it was written."""
    script: str = ""
    scripts: tuple[str, ...] = ()
    request: str = ""
    """For a client of a web API, the method and the route."""

    @property
    def action(self) -> str:
        return " ".join(self.head) or " ".join(part.partition("=")[0] for part in self.prefix)

    @property
    def shape(self) -> str:
        return " ".join([*self.prefix, *self.head, *self.tail])

    @property
    def options(self) -> list[str]:
        return [part for part in self.tail if (part[0] in "-+" and part != "--") or _VARIABLE.fullmatch(part)]

    @property
    def is_utility(self) -> bool:
        """Whether the program only reads or moves files around."""
        return _name(self.program) in _LOOKS | _EDITS

    @property
    def purposes(self) -> set[str]:
        """`pytest` and `bin/test` are both for testing."""
        named = " ".join(word.rpartition("/")[2] for word in self.head if word != SCRIPT)
        return {{"fmt": "format", "compile": "build"}.get(word, word) for word in PURPOSE.findall(named)}

    @property
    def paths(self) -> list[str]:
        named = (operand.partition("::")[0] for operand in self.operands if not self.request)
        is_folder = self.program == "cd"
        return [path for path in named if PATH.fullmatch(path) and (is_folder or re.search(r"/|\.[A-Za-z]", path))]

    @property
    def writes(self) -> list[Write]:
        syntax, program = self.syntax, _base(self.program)
        if syntax.output or program == "tee":
            text = syntax.input or (
                " ".join(self.operands).replace("\\n", "\n") if program in ("echo", "printf") else ""
            )
            appends = syntax.appends or "-a" in syntax.words
            return [Write(path, text, whole=not appends) for path in ([syntax.output] if syntax.output else self.paths)]
        if program == "mkdir":
            return [Write(path.rstrip("/"), "", whole=True) for path in self.operands]
        if program == "sed" and self.effect == "edit":
            found = (match for operand in self.operands[:-1] if (match := _SED_TEXT.search(operand[:2000])))
            text = "\n".join(re.sub(r"\\(.)", r"\1", (m[1] or m[3]).replace("\\n", "\n"), flags=re.S) for m in found)
            return [Write(path, text, whole=False) for path in self.operands[-1:]]
        return list(patched_files(syntax.input or " ".join(self.operands))) if program == "apply_patch" else []


def read_command(syntax: SimpleCommand, reading: Reading) -> Command:
    prefix, rest = _unwrapped(list(syntax.words), reading)
    if not rest:
        return Command(syntax, prefix, (), (), (), "act" if "export" in prefix else "look")
    head = _head(rest, reading)
    given = rest[len(head) :]
    is_inline = len(head) == 2 and head[1] in ("-c", "-e") and bool(given)
    is_fed = bool(syntax.input) and bool(_INTERPRETER.fullmatch(_base(rest[0])))
    request = _request(rest, head, reading)
    tail, operands = _tail(given, head, request.rpartition(" ")[2], reading)
    written = [word for word in given if _base(word) in reading.own_files and "." in _base(word)]
    scripts = tuple(map(_base, [*(word for word, shown in zip(rest, head, strict=False) if shown == SCRIPT), *written]))
    effect = _effect(rest, head, syntax)
    return Command(
        syntax,
        prefix,
        tuple(head),
        tail,
        operands,
        effect,
        program=rest[0],
        script=given[0] if is_inline else syntax.input if is_fed else "",
        scripts=scripts if effect == "act" and rest[0] != "git" else (),
        request=request,
    )


def _base(path: str) -> str:
    return path.rpartition("/")[2]


def _is_own(path: str, reading: Reading) -> bool:
    return _base(path) in reading.own_files or path.startswith("/tmp/")


def _name(program: str) -> str:
    """`/usr/bin/test` is `test`, and a project's `bin/test` is not."""
    return _base(program) if program.startswith("/") else program


def _unwrapped(parts: list[str], reading: Reading) -> tuple[tuple[str, ...], list[str]]:
    """What stands before the program, as a card may show it, and the rest."""
    shown: list[str] = []
    wrapper = ""
    while parts:
        part = parts[0]
        if _ASSIGNMENT.fullmatch(part):
            name, _, value = part.partition("=")
            shown.append(shown_variable(name, value, reading))
        elif part == "export" or (part in WRAPPERS and len(parts) > 1):
            shown.append(wrapper := part)
        elif wrapper and part in WRAPPERS.get(wrapper, "").split() and len(parts) > 2:
            value = parts.pop(1)
            shown += [part, value if is_fixed_word(value, reading) else ELLIPSIS]
        elif wrapper and OPTION.fullmatch(part.partition("=")[0]):
            shown.append(shown_option(part, reading))
        elif wrapper and part[:2] in WRAPPERS.get(wrapper, "").split():
            shown += [part[:2], part[2:] if is_fixed_word(part[2:], reading) else ELLIPSIS]
        elif wrapper and re.fullmatch(r"\d{1,4}[smh]?", part):
            shown.append(part)
        else:
            break
        parts.pop(0)
    return tuple(part for part in shown if part != "time"), parts


def _head(parts: list[str], reading: Reading) -> list[str]:
    head, rest = [_program(parts[0], reading)], parts[1:]
    program = _base(parts[0])
    if _INTERPRETER.fullmatch(program) and rest:
        if rest[0] == "-m" and len(rest) > 1:
            return [*head, "-m", *_head(rest[1:], reading)]
        if rest[0] in ("-c", "-e", "-"):
            return [*head, rest[0]]
        return head if rest[0].startswith("-") else [*head, *_head(rest, reading)]
    if _name(parts[0]) in _LOOKS | _EDITS or head == [SCRIPT] or PURPOSE.search(program.partition("-")[0]):
        return head
    for before, word in zip(parts, rest[:3], strict=False):
        if before in ("run", "exec") and (_INTERPRETER.fullmatch(word) or _base(word) in reading.own_files):
            return [*head, *_head(parts[len(head) :], reading)]
        if not _is_verb(word, before, head, reading):
            break
        head.append(word)
    return head


def _is_verb(word: str, before: str, head: list[str], reading: Reading) -> bool:
    """After `git checkout` comes the task's own branch; after `pip install`, a name that is the lesson."""
    shape = r"[a-z]+\.[a-zA-Z]+" if before == "config" else r"[A-Za-z][\w:-]{0,30}"
    if not re.fullmatch(shape, word) or not (reading.privacy.may_name(word) or (reading.trusted and len(head) == 1)):
        return False
    if len(head) > 1 and before in _NAMING_VERBS:
        names_an_instance = (head[0], before) in (("docker", "exec"), ("kubectl", "exec"), ("helm", "install"))
        if names_an_instance:
            return reading.trusted or is_everyday(word)
        if before == "install":
            return is_package(word, reading)
        return reading.trusted or (is_plain(word) and not reading.privacy.is_users_word(word))
    is_done = len(head) > 1 and (
        (head[0] == "git" and before not in _GIT_GROUPS) or before in _LOOKING_VERBS or PURPOSE.search(before)
    )
    is_known = (
        is_everyday(word)
        or word in _EDITS
        or (bool(PURPOSE.search(word)) and (reading.trusted or is_plain(word)))
        or (len(head) == 1 and (reading.trusted or is_fixed_word(word, reading)))
    )
    return word.islower() and is_known and not is_done


def _program(word: str, reading: Reading) -> str:
    return SCRIPT if _is_own(word, reading) else shown_program(word, reading)


def _request(parts: list[str], head: list[str], reading: Reading) -> str:
    is_client = head[0] in ("curl", "wget", "http", "https", "xh")
    urls = [
        part for part in parts[1:] if _ROUTE.fullmatch(part) and ("://" in part if is_client else head[-1] == "api")
    ]
    if not urls:
        return ""
    has_body = any(
        re.fullmatch(r"-d|--data\S*|--json|--form|-F" + ("" if is_client else "|-f"), part) for part in parts
    )
    method = next((m for m in _METHODS if m in parts or f"-X{m}" in parts), "POST" if has_body else "GET")
    url = urls[0] if "://" in urls[0] else f"/{urls[0].lstrip('/')}"
    return f"{method} {route(url, reading.privacy, trusted=reading.trusted)}"


def _tail(parts: list[str], head: list[str], path: str, reading: Reading) -> tuple[tuple[str, ...], tuple[str, ...]]:
    shown: list[str] = []
    operands = []
    for before, part in zip(["", *parts], parts, strict=False):
        follows_an_option = before.startswith("--") and before != "--" and "=" not in before
        is_a_setting = follows_an_option and is_common(part) and shown_value(before, part, reading) == part
        if OPTION.fullmatch(part.partition("=")[0]):
            shown.append(shown_option(part, reading))
        elif reading.trusted and _VARIABLE.fullmatch(part) and _name(head[0]) not in _LOOKS:
            name, _, value = part.partition("=")
            shown.append(shown_variable(name, value, reading))
        elif part in ("--", *_METHODS) or is_a_setting:
            shown.append(part)
        elif ELLIPSIS not in shown and _is_object(part, before, head, reading):
            operands.append(part)
            shown.append(part)
        else:
            operands.append(part)
            word = path if path and path not in shown and _ROUTE.fullmatch(part) else ELLIPSIS
            shown += [word] if shown[-1:] != [word] else []
    return tuple(shown[:12]), tuple(operands)


def _is_object(word: str, before: str, head: list[str], reading: Reading) -> bool:
    """What a verb names after its options, as in `docker compose up -d db`."""
    is_named = reading.trusted and len(head) > 1 and head[0] != "git" and head[-1] in _NAMING_VERBS
    return is_named and not is_login(before) and (is_fixed_word(word, reading) or bool(_VERSION.fullmatch(word)))


def _effect(parts: list[str], head: list[str], syntax: SimpleCommand) -> Effect:
    program = _name(parts[0])
    edits_in_place = program in ("sed", "perl") and any(re.match(r"-\w?i", part) for part in parts)
    if program in _EDITS or edits_in_place or (program in _LOOKS and syntax.output):
        return "edit"
    asks = not {"--help", "--version", "-h"}.isdisjoint(parts) or not _LOOKING_VERBS.isdisjoint(head[1:])
    has_a_list = head[1:] in (["branch"], ["remote"]) or (head[1:] == ["run"] and program not in _COMPILERS)
    lists = has_a_list and all(part.startswith("-") for part in parts[2:])
    return "look" if program in _LOOKS or asks or lists else "act"


def moves_files(command: Command) -> bool:
    """Whether the task's own files may be different after it."""
    is_undoing = command.head[:1] == ("git",) and not _UNDOING.isdisjoint(command.head)
    return command.effect == "edit" or is_undoing or bool(command.syntax.output)
