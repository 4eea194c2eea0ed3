"""Shell lines: several commands, of which one is to blame when the line fails."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hardwon.calls import hazards, symptoms
from hardwon.calls.browser.actions import drives_a_browser
from hardwon.calls.fix import Difference, Fix
from hardwon.calls.headline import headline, says_nothing
from hardwon.calls.language import NAME, Failure, Language, Origin, Reading
from hardwon.calls.plain import without
from hardwon.calls.shell_additions import more_time
from hardwon.calls.shell_changes import changed_command, counterpart
from hardwon.calls.shell_commands import SCRIPT, Command, moves_files, read_command
from hardwon.calls.shell_matching import has_followed, runs
from hardwon.calls.shell_spelling import spelled
from hardwon.calls.shell_syntax import SimpleCommand, command_line, simple_commands
from hardwon.calls.shell_words import is_the_projects_target
from hardwon.calls.signature import ErrorSignature
from hardwon.privacy.lexicon import is_everyday
from hardwon.privacy.origins import has_name_shape
from hardwon.scopes import hosts_in_urls
from hardwon.traces.call import ELLIPSIS, Call, Effect
from hardwon.traces.model import Step

_SURVEYING_VERBS = frozenset({"branch", "help", "list", "ls", "remote"})
_MOST_SHOWN = 3
_VERDICT = re.compile(r"(?:(?:\S+: )?(?:error|fatal)[:\[]|\[(?:error|fatal)\])(?=.*[a-z]{3})", re.I)
_STACK_FRAME = re.compile(r"\s+(?:at|from) .{1,300}\.\w+:\d")


@dataclass(frozen=True)
class ShellCall(Call):
    commands: tuple[Command, ...] = ()

    @property
    def jobs(self) -> list[Command]:
        return _jobs(self.commands)


def _jobs(commands: Sequence[Command]) -> list[Command]:
    """The commands that a line is for: not its `cd`, nor the `tail` that trims its output."""
    acts = [command for command in commands if command.effect == "act"]
    programs = [command for command in commands if command.head and not command.is_utility]
    first = next((c for c in commands if c.program != "cd" and not c.syntax.is_fed), commands[0])
    return acts or programs or [first]


class Shell(Language[ShellCall]):
    name = "shell"
    shows_call = True
    runs_files = True
    takes_data = False

    def read(self, tool: str, step: Step, reading: Reading) -> ShellCall | None:
        for key, value in step.arguments.items():
            if (line := command_line(tool, key, value, is_only=len(step.arguments) == 1)) is not None:
                return _read(tool, line, without(step.arguments, key), reading)
        return None

    def same_aim(self, failed: Failure[ShellCall], later: ShellCall) -> bool:
        """Each command that may have been the one to fail is tried again. Leaving one out mends nothing."""
        if _is_left_running(later.code) and not (_is_left_running(failed.call.code) or _took_too_long(failed)):
            return False
        return all(counterpart(command, later.commands, failed) for command in _suspects(failed))

    def difference(self, failed: Failure[ShellCall], later: ShellCall, origin: Origin) -> Difference | None:
        pairs = [(old, new) for old in _suspects(failed) if (new := counterpart(old, later.commands, failed))]
        changes = (changed_command(old, new, failed.call.commands, later.commands, failed) for old, new in pairs)
        found = [change for change in changes if change]
        fixes = [change for change in found if change.fix]
        is_changed = found or _settings(failed.call) != _settings(later)
        if is_changed and not found and _took_too_long(failed):
            return more_time(failed, later, origin)
        return fixes[0] if len(fixes) == 1 else Difference(None) if is_changed else None

    def is_the_work(self, failed: Failure[ShellCall]) -> bool:
        line, suspects = failed.error.line, _suspects(failed)
        if all(command.head[:1] == (SCRIPT,) for command in suspects) and not symptoms.is_exception(line):
            return True  # a program of the run's own is being tried out
        if symptoms.reports_on_the_code(line):
            return True
        if symptoms.is_not_installed(line):  # unless a slip in quoting had the shell run a word of some text
            slipped = re.match(r"(\w+): command not found", line)
            return bool(slipped and slipped[1] not in failed.call.shape and f"`{slipped[1]}`" in failed.call.code)
        if symptoms.reports_on_the_code(failed.output):
            return True
        if symptoms.is_about_the_setup(line):
            return False
        is_probe = all(c.is_utility and not _edits_in_place(c) for c in suspects) and not _is_the_shells(failed)
        return not line or says_nothing(line) or symptoms.is_exception(line) or failed.call.runs_own_code or is_probe

    def place(self, call: ShellCall, error: ErrorSignature) -> str:
        if request := next((command.request for command in call.jobs if command.request), ""):
            return request if re.search(r"\b[45]\d\d\b", error.line) else ""
        speaks_for_itself = error.names or symptoms.is_exception(error.line) or symptoms.is_not_installed(error.line)
        return "" if speaks_for_itself else call.action.partition(" ")[0]

    def prepares(self, call: ShellCall, failed: Failure[Call]) -> bool:
        is_named = any(failed.names(path.rpartition("/")[2]) for path in call.paths)  # as a lock that is removed is
        is_a_file_step = call.action == "rm" or bool(_copy(call, failed.reading))
        checks = any(
            command.purposes & {"test", "lint", "typecheck"} and "install" not in command.head for command in call.jobs
        )
        return (super().prepares(call, failed) and not checks) or (is_a_file_step and is_named)

    def as_step(self, call: ShellCall, failed: Call, reading: Reading) -> str:
        return _copy(call, reading) or call.shape

    def spelled(self, call: ShellCall, failed: Failure[Call]) -> str:
        job, *others = call.jobs
        step = self.as_step(call, failed.call, failed.reading)
        return step if others else step.replace(job.shape, spelled(job, failed))

    def has_followed(self, call: ShellCall, mended: str, fix: Fix) -> bool:
        return has_followed(call.commands, mended, fix)

    def hazard(self, failed: Failure[ShellCall], later: Call, fix: Fix, advice: str) -> str:
        known = hazards.of_known_commands(failed.call, advice)
        return known or hazards.of_gained_words(failed.call, failed.error.line, fix, advice)

    def method(self, call: ShellCall, result: str) -> bool:
        """Every agent knows how to use version control."""
        is_own = SCRIPT in call.shape or call.action.startswith("git ") or not call.forms
        return super().method(call, result) and not is_own and not drives_a_browser(call.code)

    def chores(self, call: ShellCall) -> list[tuple[str, str, str]]:
        jobs = [
            job for job in call.jobs if job.effect == "act" and not (job.script or job.scripts or "install" in job.head)
        ]
        return [
            (purpose, job.action, job.shape) for job in jobs for purpose in sorted(job.purposes - {"deploy", "migrate"})
        ]

    def runs(self, call: ShellCall, command: str, unless: Sequence[str]) -> bool:
        return runs(call.commands, command, unless)

    def offered(self, call: ShellCall, answer: str) -> list[str]:
        if call.survey != "ls" or answer.count("\n") <= 1:
            return NAME.findall(answer)
        return [line.split()[-1].rstrip("/*@") for line in answer.splitlines() if line.strip() and "total " not in line]

    def used(self, asked: ShellCall, later: Call) -> frozenset[str]:
        if asked.survey != "ls":
            return super().used(asked, later)
        # What a program is given belongs to the task; the programs that a folder holds are worth knowing.
        folder = "".join(f"{path}/" for path in asked.about)
        programs = (word.removeprefix("./") for word in later.action.lower().split() if later.effect == "act")
        return frozenset(program.removeprefix(folder) for program in programs if program.startswith(folder))


def hides_failure(tool: str, arguments: dict[str, object], output: str) -> bool:
    """Whether a line that exited with 0 failed all the same, behind a pipe, an `|| true` or an `&`."""
    lines = (command_line(tool, key, value, is_only=len(arguments) == 1) for key, value in arguments.items())
    line = next(filter(None, lines), "")
    if not re.search(r"\||&\s*$|;\s*(?:echo|true)\b", line) or not _reports_failure(output):
        return False
    commands = [read_command(syntax, Reading.of_nothing()) for syntax in simple_commands(line)]
    last = next((command for command in reversed(commands) if command.effect == "act"), None)
    return last is not None and (last is not commands[-1] or _is_left_running(line))


def _is_left_running(line: str) -> bool:
    """Such a line exits with 0, whatever becomes of it."""
    return line.rstrip().endswith("&")


def _took_too_long(failed: Failure[ShellCall]) -> bool:
    return symptoms.is_passing(failed.error.line)


def _settings(call: ShellCall) -> dict[str, object]:
    """What the tool was given beside the line, such as a folder to work in. A sentence only describes the call."""
    return {key: value for key, value in call.fields.items() if not (isinstance(value, str) and " " in value)}


def _reports_failure(output: str) -> bool:
    """Only what no working program prints: the output may be anything, so a mere mention of an error is not enough."""
    last = output.rstrip().rpartition("\n")[2]
    if "Traceback (most recent call last)" in output[-5000:] and re.match(r"[\w.]+(?:: |$)", last):
        return True
    if _STACK_FRAME.match(last) or any(map(_VERDICT.match, output.rstrip().splitlines()[-3:])):
        return True
    line = headline(output) if output.count("\n") <= 12 else ""
    return bool(line) and (symptoms.is_about_the_setup(line) or bool(_VERDICT.match(output.lstrip())))


def _read(tool: str, line: str, fields: dict[str, object], reading: Reading) -> ShellCall:
    commands = []
    for syntax in simple_commands(line) or [SimpleCommand(("true",))]:
        commands.append(command := read_command(syntax, reading))
        reading.own_files.update(write.path.rpartition("/")[2] for write in command.writes if write.whole)
    jobs = _jobs(commands)[-_MOST_SHOWN:]
    main = jobs[-1]
    effect: Effect = "edit" if main.effect != "act" and any(map(moves_files, commands)) else main.effect
    shape = " && ".join(dict.fromkeys([*_folder(commands[0], reading), *(job.shape for job in jobs)]))
    survey, about = _survey(main, reading) if len(commands) == 1 else ("", ())
    counted = [job for job in jobs if not job.is_utility and SCRIPT not in job.head and not job.script]
    return ShellCall(
        tool,
        Shell.name,
        main.action or tool,
        " ".join([survey, *about]) if survey else shape or ELLIPSIS,
        effect,
        survey,
        about,
        names=frozenset(
            part for job in jobs for word in job.shape.lower().split() for part in [word, *word.split("/")]
        ),
        operands=frozenset(operand for job in jobs for operand in job.operands),
        code=line,
        fields=fields,
        hosts=tuple(host for job in jobs if job.request for host in hosts_in_urls(" ".join(job.operands))),
        forms=tuple(dict.fromkeys(form for job in counted for form in (job.action, job.shape))),
        paths=tuple(path for command in commands for path in command.paths),
        writes=tuple(write for command in commands for write in command.writes),
        script="\n".join(job.script for job in jobs if job.script),
        scripts=tuple(name for job in jobs for name in job.scripts),
        enters=next(
            (
                c.operands[0]
                for c in reversed(commands)
                if c.program == "cd" and c.operands and not c.syntax.in_subshell
            ),
            "",
        ),
        commands=tuple(commands),
        moves_files=any(map(moves_files, commands)),
    )


def _suspects(failed: Failure[ShellCall]) -> list[Command]:
    """The command that the error points at, or else all that do something."""
    commands = [command for command in failed.call.commands if command.head]
    named = [
        c
        for c in commands
        if failed.names(c.program) or any(failed.names(o.partition("=")[0]) for o in c.options if len(o) > 2)
    ]
    named = named or [
        c for c in commands if any(failed.names(word) for word in c.head[1:] if len(word) > 3 and word != "run")
    ]
    return named if len(named) == 1 else [job for job in failed.call.jobs if job.head] or failed.call.jobs


def _copy(call: ShellCall, reading: Reading) -> str:
    """In full, a line that only copies one of the project's lasting files, such as a template of its settings."""
    operands = call.commands[0].operands
    is_one_copy = call.action == "cp" and len(call.commands) == 1 and len(operands) == 2
    is_shown = is_one_copy and all(is_the_projects_target(operand, reading) for operand in operands)
    return f"cp {' '.join(operands)}" if is_shown else ""


def _edits_in_place(command: Command) -> bool:
    """Systems differ in how sed is told to."""
    return command.action == "sed" and command.effect == "edit" and not command.syntax.output


def _is_the_shells(failed: Failure[ShellCall]) -> bool:
    """Whether the shell refused the line before any program ran."""
    return failed.names("no matches found")


def _folder(first: Command, reading: Reading) -> list[str]:
    """A leading `cd` into a folder of the project, without which the rest would not work."""
    folder = first.operands[0] if first.program == "cd" and len(first.operands) == 1 else "/"
    return (
        [f"cd {folder}"]
        if _is_fixed_path(folder, reading) and folder.count("/") < 2 and reading.own_files.isdisjoint(folder.split("/"))
        else []
    )


def _survey(command: Command, reading: Reading) -> tuple[str, tuple[str, ...]]:
    about = tuple(operand.removeprefix("./").rstrip("/") for operand in command.operands if operand != ".")
    if command.action == "ls" and len(about) <= 1 and all(_is_fixed_path(path, reading) for path in about):
        return "ls", about
    asks = "--help" in command.tail or command.action.rpartition(" ")[2] in _SURVEYING_VERBS
    return (command.shape, ()) if asks and not about and SCRIPT not in command.head else ("", ())


def _is_fixed_path(path: str, reading: Reading) -> bool:
    if not re.fullmatch(r"\w[\w./-]{0,80}", path):
        return False
    parts = path.split("/")
    return reading.trusted or all(
        reading.privacy.may_name(p) and not has_name_shape(p) and is_everyday(p) for p in parts
    )
