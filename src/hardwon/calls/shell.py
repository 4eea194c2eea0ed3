"""Shell command lines: which programs run, with which options, on what."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from hardwon.calls.http import route
from hardwon.calls.shell_syntax import simple_commands
from hardwon.privacy.lexicon import is_common, is_everyday, words
from hardwon.privacy.origins import Privacy, has_name_shape
from hardwon.scopes import hosts_in_urls
from hardwon.traces.call import ELLIPSIS, Call, Effect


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
_TAKE_NAMES = _set("activate add config exec install mod run")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|bash|sh|zsh|source|\.")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_PLAIN_PATH = re.compile(r"[\w~./+-]{1,80}")
# Not -ubob, in which the option and a login are one word.
_OPTION = re.compile(r"-(?![puU][a-z]{3})[A-Za-z]{1,4}\d?|\+x|--?[a-z]+(?:-[a-z\d]+)+|--[A-Za-z_]+")
_SWITCH_OR_SEARCH_PATH = re.compile(r"[01]?|(?:(?:\$[A-Z]+|\.|src|lib):?)+")
_CONTAINER_TOOLS = _set("docker kubectl podman")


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


def runs_own_code(text: str) -> bool:
    """Whether an action runs a script that the run wrote, or code given on the line."""
    return "<script>" in text or text.endswith((" -c", " -e", " -"))


def read_shell(tool: str, line: str, fields: dict[str, Any], privacy: Privacy, scratch: set[str]) -> Call:
    """`scratch` names the files that the run wrote itself: running one of them teaches nothing about a program."""
    commands = [_read_command(parts, writes, privacy, scratch) for parts, writes in simple_commands(line)]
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


def _read_command(parts: list[str], writes: bool, privacy: Privacy, scratch: set[str]) -> _Command:
    prefix = list(takewhile(lambda part: _ASSIGNMENT.fullmatch(part) or part in ("export", "sudo", "time"), parts))
    shown = [_assignment(part, privacy) for part in prefix if part != "time"]
    rest = parts[len(prefix) :]
    if rest[:1] == ["timeout"]:
        rest = rest[2:]
    if not rest:
        action = " ".join(part.partition("=")[0] for part in shown) or parts[0]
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
    if not re.fullmatch(shape, word) or not privacy.may_name(word):
        return False
    if program in _CONTAINER_TOOLS and before == "exec":  # it takes the name of one container
        return is_everyday(word)
    is_package = before == "install" and program != "helm"  # helm takes the name of a release
    return is_package or not privacy.is_users_word(word)


def _program(word: str, privacy: Privacy, scratch: set[str]) -> str:
    if word.rpartition("/")[2] in scratch:
        return "<script>"
    word = re.sub(r"^/(?:home|Users)/[^/]+", "~", word.removeprefix("./") if word.count("/") > 1 else word)
    fit = _PLAIN_PATH.fullmatch(word) and not re.search(r"\d{3}", word)
    return word if fit and not _names_somebody(word, privacy) else "<script>"


def _names_somebody(path: str, privacy: Privacy) -> bool:
    """As `Okafor/run.sh` and `export_okafor.py` do. A program's whole name is no person's, whoever said it."""
    *folders, name = path.split("/")
    is_compound_script = "." in name and len(words(name)) > 2
    return (
        any(map(privacy.is_personal, [*folders, name]))
        or any(folder.istitle() and has_name_shape(folder) for folder in folders)
        or (is_compound_script and privacy.is_named_by_user(name))
    )


def _tail(parts: list[str], privacy: Privacy) -> tuple[list[str], tuple[str, ...]]:
    """Options as they are, and one ellipsis for each stretch of operands."""
    shown: list[str] = []
    operands = []
    for before, part in zip(["", *parts], parts, strict=False):
        flag, equals, value = part.partition("=")
        follows_an_option = before.startswith("--") and "=" not in before
        if _OPTION.fullmatch(flag):
            shown.append(flag + equals + (value and _value(flag, value, privacy)))
        elif follows_an_option and is_common(part) and _value(before, part, privacy) == part:
            shown.append(part)
        else:
            operands.append(part)
            word = route(part, privacy) if part.startswith(("http://", "https://")) else ELLIPSIS
            word = part if part in ("GET", "POST", "PUT", "PATCH", "DELETE") else word
            shown += [word] if shown[-1:] != [word] else []
    return shown[:12], tuple(operands)


def _value(name: str, value: str, privacy: Privacy) -> str:
    is_setting = privacy.is_setting(name, int(value) if value.isdecimal() else value)
    return value if is_setting or _SWITCH_OR_SEARCH_PATH.fullmatch(value) else ELLIPSIS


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
        privacy.may_name(part) and not has_name_shape(part) and is_everyday(part) for part in path.split("/")
    )
