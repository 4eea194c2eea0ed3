"""Shell command lines: which programs run, with which options, on what."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from hardwon.scopes import hosts_in_urls
from hardwon.traces.call import ELLIPSIS, Call, Effect
from hardwon.traces.languages.http import route
from hardwon.traces.lexicon import is_common, words
from hardwon.traces.privacy import Privacy, has_name_shape


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOOKS = _set(
    """[ ag awk basename cat cd cmp column cut date df diff dirname du echo egrep env fd file find grep head jq less ls
    more nl od printenv printf ps pwd readlink realpath rg sed sleep sort stat tail test tr tree true type uname uniq
    wc whereis which whoami xargs xxd for do done if then else fi while"""
)
_EDITS = _set("apply_patch cp ed ln mkdir mv patch rm rmdir tee touch")
_UNDOING = _set("apply clean restore")
_LOOKING_VERBS = _set("blame describe diff get grep help info inspect list log logs ls ps search show status version")
_SURVEYING_VERBS = _set("branch help list ls remote")
_TAKE_VERBS = _set(
    """apt apt-get aws az brew bun bundle cargo conda docker dotnet gcloud gem gh git go gradle gradlew helm just
    kubectl make mvn nox npm npx pip pip3 pnpm poetry rake systemctl terraform uv uvx yarn"""
)
_SCRIPT_VERBS = _set("build check deploy install lint migrate run serve test")
_TAKE_NAMES = _set("activate add config exec install run")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|bash|sh|zsh|source|\.")
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_PLAIN_PATH = re.compile(r"[\w~./+-]{1,80}")
_PUNCTUATION = "();<>|&\n"


@dataclass(frozen=True)
class _Command:
    action: str
    shape: str
    effect: Effect
    operands: tuple[str, ...]
    words: tuple[str, ...]


def is_utility(program: str) -> bool:
    """Whether a program only reads or moves files around."""
    return program in _LOOKS or program in _EDITS


def files_written(line: str) -> set[str]:
    """The names of the files that a line redirects into."""
    return {
        path.rpartition("/")[2]
        for path in re.findall(r"(?:(?<![>-])>|\btee)\s*([\w./-]{1,200})", _without_heredocs(line))
    }


def read_shell(tool: str, line: str, fields: dict[str, Any], privacy: Privacy, scratch: set[str]) -> Call:
    """`scratch` names the files that the run wrote itself: running one of them teaches nothing about a program."""
    commands = [_read_command(parts, writes, privacy, scratch) for parts, writes in _split(line)]
    commands = commands or [_Command(tool, ELLIPSIS, "look", (), ())]
    acts = [command for command in commands if command.effect == "act"][-3:]
    main = acts[-1] if acts else next((c for c in commands if c.words[:1] != ("cd",)), commands[0])
    effect: Effect = "edit" if not acts and any(c.effect == "edit" for c in commands) else main.effect
    shape = (
        " && ".join(dict.fromkeys([*_folder(commands[0], privacy), *(c.shape for c in acts)])) if acts else main.shape
    )
    survey, about = _survey(main, privacy) if len(commands) == 1 else ("", ())
    return Call(
        tool,
        "shell",
        main.action,
        " ".join([survey, *about]) if survey else shape,
        effect,
        survey,
        about,
        names=frozenset(part for c in acts for word in c.shape.lower().split() for part in [word, *word.split("/")]),
        operands=frozenset(operand for command in acts or [main] for operand in command.operands),
        code=line,
        fields=fields,
        hosts=tuple(host for c in acts if c.words[0] in ("curl", "wget") for host in hosts_in_urls(" ".join(c.words))),
    )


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


def _split(line: str) -> Iterator[tuple[list[str], bool]]:
    """Each simple command's words, and whether it redirects into a file."""
    # Long quotations are scripts and messages. Cutting them first spares the slow lexer.
    text = re.sub(
        r"""'[^']*'|"(?:[^"\\]|\\.)*\"""",
        _shortened,
        _without_heredocs(line[:50_000]).replace("$(pwd)", "$PWD"),
        flags=re.S,
    )
    lexer = shlex.shlex(
        re.sub(r"\d?>&\d|\d?>\s*/dev/null", " ", text[:2000]), posix=True, punctuation_chars=_PUNCTUATION
    )
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        tokens = list(lexer)
    except ValueError:  # an unclosed quote, which may be the very error
        tokens = text[:2000].split()
    parts: list[str] = []
    writes = False
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token in (">", ">>", "&>", "<") or before in (">", ">>", "&>", "<"):
            writes = writes or token in (">", ">>")
        elif token and not token.strip(_PUNCTUATION):
            if parts:
                yield parts, writes
            parts, writes = [], False
        else:
            parts.append(token)


def _shortened(quotation: re.Match[str]) -> str:
    return quotation[0] if len(quotation[0]) <= 200 else "'long text'"


def _read_command(parts: list[str], writes: bool, privacy: Privacy, scratch: set[str]) -> _Command:
    prefix = list(takewhile(lambda part: _ASSIGNMENT.fullmatch(part) or part in ("export", "sudo", "time"), parts))
    shown = [_assignment(part, privacy) for part in prefix if part != "time"]
    rest = parts[len(prefix) :]
    if rest[:1] == ["timeout"]:
        rest = rest[2:]
    if not rest:
        action = " ".join(part.partition("=")[0] for part in shown)
        return _Command(action, " ".join(shown), "act" if "export" in prefix else "look", (), tuple(parts))
    head = _head(rest, privacy, scratch)
    tail, operands = _tail(rest[len(head) :], privacy)
    effect = _effect(rest, head, writes)
    return _Command(" ".join(head), " ".join([*shown, *head, *tail]), effect, operands, tuple(rest))


def _head(parts: list[str], privacy: Privacy, scratch: set[str]) -> list[str]:
    """The words that say what runs: `git push`, `python -m pytest`, `python tests/runtests.py`."""
    head = [_program(parts[0], privacy, scratch)]
    program, rest = parts[0].rpartition("/")[2], parts[1:]
    if _INTERPRETER.fullmatch(program) and rest:
        if rest[0] == "-m" and len(rest) > 1:
            return [*head, "-m", *_head(rest[1:], privacy, scratch)]
        if rest[0] in ("-c", "-e", "-"):
            return [*head, rest[0]]
        if not rest[0].startswith("-"):
            return [*head, *_head(rest, privacy, scratch)]
    is_script = "." in program or "/" in parts[0]
    takes_verb = bool(rest) and (rest[0] in _SCRIPT_VERBS if is_script else is_common(rest[0]) and rest[0][-1] != "s")
    if program in _TAKE_VERBS or (takes_verb and not is_utility(program)):
        for before, word in zip(parts, rest[:3], strict=False):
            # After `git checkout` comes the task's own branch; after `pip install`, a name that is the lesson.
            is_verb = program != "git" and not is_script and word.islower() and is_common(word)
            is_word = _is_fixed_word(word, before, program, privacy)
            if not (is_word and (len(head) == 1 or before in _TAKE_NAMES or is_verb)):
                break
            head.append(word)
    return head


def _is_fixed_word(word: str, before: str, program: str, privacy: Privacy) -> bool:
    shape = r"[a-z]+\.[a-zA-Z]+" if before == "config" else r"[A-Za-z][\w:-]{0,30}"
    is_package = before == "install" and program != "helm"  # helm takes the name of a release
    return (
        bool(re.fullmatch(shape, word)) and privacy.may_name(word) and (is_package or not privacy.is_users_word(word))
    )


def _program(word: str, privacy: Privacy, scratch: set[str]) -> str:
    if word.rpartition("/")[2] in scratch:
        return "<script>"
    word = re.sub(r"^/(?:home|Users)/[^/]+", "~", word.removeprefix("./") if word.count("/") > 1 else word)
    fit = _PLAIN_PATH.fullmatch(word) and not re.search(r"\d{3}", word)
    return word if fit and not any(map(privacy.is_personal, word.split("/"))) else "<script>"


def _tail(parts: list[str], privacy: Privacy) -> tuple[list[str], tuple[str, ...]]:
    """Options as they are, and one ellipsis for each stretch of operands."""
    shown: list[str] = []
    operands = []
    for before, part in zip(["", *parts], parts, strict=False):
        flag, equals, value = part.partition("=")
        if re.fullmatch(r"-[A-Za-z]{1,4}\d?|--?[a-z]+(?:-[a-z\d]+)+|--[A-Za-z_]+", flag):
            shown.append(flag + equals + (value and _value(flag, value, privacy)))
        elif (
            before.startswith("--") and "=" not in before and _value(before, part, privacy) == part and is_common(part)
        ):
            shown.append(part)
        else:
            operands.append(part)
            word = route(part, privacy) if part.startswith(("http://", "https://")) else ELLIPSIS
            word = part if part in ("GET", "POST", "PUT", "PATCH", "DELETE") else word
            shown += [word] if shown[-1:] != [word] else []
    return shown[:12], tuple(operands)


def _value(name: str, value: str, privacy: Privacy) -> str:
    switch = re.fullmatch(r"[01]?|(?:(?:\$[A-Z]+|\.|src|lib):?)+", value)
    return value if switch or privacy.is_setting(name, int(value) if value.isdecimal() else value) else ELLIPSIS


def _assignment(part: str, privacy: Privacy) -> str:
    name, equals, value = part.partition("=")
    return name + equals + _value(name, value, privacy)


def _effect(parts: list[str], head: list[str], writes: bool) -> Effect:
    program = parts[0].rpartition("/")[2] if parts[0].startswith("/") else parts[0]
    if program in _EDITS or (program in _LOOKS and (writes or (program == "sed" and "-i" in parts))):
        return "edit"
    if program == "git" and (_UNDOING & set(head) or ("checkout" in head and re.search(r"\.\w*$", parts[-1]))):
        return "edit"
    asks = not {"--help", "--version", "-h"}.isdisjoint(parts) or not _LOOKING_VERBS.isdisjoint(head[1:])
    lists = head[1:] in (["branch"], ["remote"], ["run"]) and all(part.startswith("-") for part in parts[2:])
    return "look" if program in _LOOKS or asks or lists else "act"


def _folder(first: _Command, privacy: Privacy) -> list[str]:
    """A leading `cd` into a folder of the project, without which the rest would not work."""
    folder = first.words[1] if len(first.words) == 2 and first.words[0] == "cd" else "/"
    return [f"cd {folder}"] if not folder.startswith("/") and _is_fixed_path(folder, privacy) else []


def _survey(command: _Command, privacy: Privacy) -> tuple[str, tuple[str, ...]]:
    about = tuple(operand.removeprefix("./").rstrip("/") for operand in command.operands if operand != ".")
    if command.action == "ls" and len(about) <= 1 and all(_is_fixed_path(path, privacy) for path in about):
        return "ls", about
    asks = "--help" in command.words or command.action.rpartition(" ")[2] in _SURVEYING_VERBS
    return (command.shape, ()) if asks and not about and "<script>" not in command.shape else ("", ())


def _is_fixed_path(path: str, privacy: Privacy) -> bool:
    return bool(_PLAIN_PATH.fullmatch(path)) and all(
        privacy.may_name(part) and not has_name_shape(part) and all(map(is_common, words(part)))
        for part in path.split("/")
    )
