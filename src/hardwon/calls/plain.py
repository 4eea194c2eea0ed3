"""Calls whose arguments are data. The tool's name is all there is to tell what it does."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hardwon.calls import symptoms
from hardwon.calls.arguments import changed_arguments, is_setting, key_name
from hardwon.calls.fix import Difference, Fix
from hardwon.calls.hazards import is_a_rehearsal
from hardwon.calls.language import Failure, Language, Origin, Reading
from hardwon.calls.sql_syntax import column_names
from hardwon.calls.tools import bare_name
from hardwon.privacy.lexicon import PEOPLE, words
from hardwon.privacy.origins import (
    Privacy,
    as_record,
    is_document,
    is_identifying_key,
    is_personal_key,
    is_setting_key,
    leaves,
)
from hardwon.scopes import hosts_in_urls
from hardwon.traces.call import Call, Effect, Write
from hardwon.traces.model import Step

_SURVEYS = frozenset(
    {"catalog", "columns", "describe", "discover", "list", "ls", "schema", "schemas", "show", "tables"}
)
_LOOKS = _SURVEYS | frozenset(
    """check count fetch find get glob grep inspect look lookup ping query read retrieve screenshot search snapshot
    status view""".split()  # noqa: SIM905
)
_ACTS = frozenset({"add", "cancel", "create", "delete", "modify", "remove", "send", "set", "update", "write"})
_EDITORS = frozenset({"edit", "multi edit", "notebook edit", "write", "apply patch"})
_PATH_KEYS = frozenset({"dir", "directory", "file", "filename", "filepath", "folder", "path"})
_CODE_KEYS = ("code", "script", "source")
_CREDENTIALS = frozenset({"auth", "credentials", "login", "session", "token"})
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update) File: (.+)$", re.M)
_MAX_KEYS = 6


def without(arguments: dict[str, Any], key: str) -> dict[str, Any]:
    return {other: value for other, value in arguments.items() if other != key}


def patched_files(patch: str) -> Iterator[Write]:
    """What a patch in the form that coding agents write adds to each file."""
    _, *parts = _PATCHED_FILE.split(patch)
    for how, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield Write(path.strip(), "\n".join(line[1:] for line in body.splitlines() if line[:1] == "+"), how == "Add")


class Plain(Language[Call]):
    name = "plain"

    def read(self, tool: str, step: Step, reading: Reading) -> Call | None:
        arguments, privacy, name = step.arguments, reading.privacy, words(bare_name(tool))
        keys = list(dict.fromkeys(key_name(key, privacy) for key in arguments))
        values = [(key, value) for key, value in leaves(arguments) if isinstance(value, str | int | float)]
        texts = [(key, value) for key, value in values if isinstance(value, str)]
        names = [value.lower() for key, value in texts if _is_name(key, value, privacy)]
        paths = tuple(
            value for key, value in texts if _PATH_KEYS.intersection(words(key)[-1:]) and 0 < len(value) < 500
        )
        effect = _effect(name, str(arguments.get("command")))
        about_people = any(word.removesuffix("s") in PEOPLE | {"me", "my"} for word in name)
        is_survey = effect == "look" and not about_people and len(names) == len(values) <= 2
        is_survey = is_survey and (not values or not _SURVEYS.isdisjoint(name))
        script = next((value for key in _CODE_KEYS if isinstance(value := arguments.get(key), str)), "")
        return Call(
            tool,
            self.name,
            tool,
            f"{tool}({', '.join(keys[:_MAX_KEYS])}{', ...' if len(keys) > _MAX_KEYS else ''})",
            effect,
            survey=tool if is_survey else "",
            about=tuple(names) if is_survey else (),
            names=frozenset(names),
            operands=frozenset(str(value).lower() for _, value in values if not isinstance(value, bool)),
            fields=arguments,
            hosts=tuple(host for key, value in texts if "url" in key.lower() for host in hosts_in_urls(value)),
            forms=(tool,),
            paths=paths,
            writes=tuple(_writes(paths, texts)) if effect == "edit" else (),
            moves_files=effect == "edit",
            script=script if effect != "edit" and re.search(r"[\n(=]|import ", script) else "",
        )

    def same_aim(self, failed: Failure[Call], later: Call) -> bool:
        if is_a_rehearsal(failed.call, later):
            return False
        if (
            failed.call.paths
            and later.paths
            and (failed.call.effect == "edit" or not symptoms.is_missing_path(failed.error.line))
        ):
            return failed.call.paths[0].rpartition("/")[2] in [path.rpartition("/")[2] for path in later.paths]
        is_wrong_subject = symptoms.is_missing_thing(failed.error.line) or failed.names("invalid")
        return is_wrong_subject or not _is_about_another(failed.call, later)

    def difference(self, failed: Failure[Call], later: Call, origin: Origin) -> Difference | None:
        return None if failed.call.fields == later.fields else changed_arguments(failed, later, origin)

    def stands_in(self, failed: Failure[Call], other: Call) -> Difference | None:
        is_named = _is_referred_to(failed, other)
        if not (is_named or _does_the_same(failed.call, other)):
            return None
        shape = other.shape if other.shape.startswith(other.tool) else f"{other.tool} {other.shape}"
        fix = Fix(kind="call", key=f"call:{other.action}", call=shape, action=other.action)
        return Difference(fix, is_named, blames=failed.call.forms[0])

    def is_the_work(self, failed: Failure[Call]) -> bool:
        line = failed.error.line
        runs_code = failed.call.runs_own_code or "test" in words(failed.call.tool)
        shows_a_bug = symptoms.is_exception(line) or symptoms.reports_on_the_code(failed.output)
        return runs_code and shows_a_bug and not symptoms.is_about_the_setup(line)

    def prepares(self, call: Call, failed: Failure[Call]) -> bool:
        if call.effect != "look":
            return call.effect == "act" and not call.runs_own_code and not _is_aside(call)
        # A look changes nothing, unless the error asks for it: "Read it first", or "401" for a new token.
        name, error = words(bare_name(call.tool)), set(words(failed.error.line))
        is_refused = error & (_CREDENTIALS | {"401", "unauthorized"})
        is_asked_for = error.intersection(name[:1]) or (is_refused and _CREDENTIALS.intersection(name))
        is_of_another_file = call.paths and failed.call.paths and call.paths[0] != failed.call.paths[0]
        return bool(is_asked_for) and call.tool != failed.call.tool and not is_of_another_file

    def as_step(self, call: Call, failed: Call, reading: Reading) -> str:
        """`click(selector)` before a click says nothing, nor does `install(package)`: those need their values."""
        if call.action != failed.action and "install" not in words(call.tool):
            shared = [key_name(key, reading.privacy) for key in call.fields if key in failed.fields]
            return f"{call.tool}({', '.join(shared)})" if shared and call.effect == "look" else call.shape
        arguments = (
            key_name(key, reading.privacy) + (f"={json.dumps(value)}" if is_setting(key, value, reading) else "")
            for key, value in list(call.fields.items())[:4]
        )
        return f"{call.tool}({', '.join(arguments)})"

    def method(self, call: Call, result: str) -> bool:
        """Reading and editing files differs with each task, and so does a call that gives and changes nothing."""
        if call.effect == "edit" or call.runs_own_code or _is_aside(call) or (call.paths and call.effect == "look"):
            return False
        return call.effect == "act" or bool(result.strip())

    def offered(self, call: Call, answer: str) -> list[str]:
        record = as_record(answer)
        if record is None:
            return super().offered(call, answer)
        if any(is_personal_key(key) and key.lower() != "name" for key, _ in leaves(record)):  # a table has a name too
            return []
        return column_names(answer) if call.about else super().offered(call, answer)


def _is_name(key: str, value: str, privacy: Privacy) -> bool:
    """A value that picks an entry of a catalogue, such as `table="orders"`."""
    shaped = re.fullmatch(r"[A-Za-z][\w.-]{1,39}", value)
    return bool(shaped) and not is_identifying_key(key) and privacy.may_name(value) and not is_document(value)


def _effect(name: list[str], command: str) -> Effect:
    if " ".join(name) in _EDITORS or ("file" in name and _LOOKS.isdisjoint(name)) or {"replace", "editor"} & set(name):
        return "look" if command in _LOOKS else "edit"
    verb = next((word for word in name if word in _LOOKS or word in _ACTS), "")
    return "look" if verb in _LOOKS else "act"


def _is_aside(call: Call) -> bool:
    """Whether a call names nothing to act on, and only carries prose or a sum: a thought, a plan, a summary."""
    if any(map(is_identifying_key, call.fields)) or not _ACTS.isdisjoint(words(bare_name(call.tool))[:1]):
        return False
    values = list(call.fields.values())
    is_prose = len(values) == 1 and isinstance(values[0], str) and values[0].count(" ") >= 2
    is_plan = len(values) == 1 and isinstance(values[0], list) and all(isinstance(item, dict) for item in values[0])
    return is_prose or is_plan


def _writes(paths: tuple[str, ...], texts: list[tuple[str, str]]) -> Iterator[Write]:
    for key, text in texts:
        parts = words(key)
        if not paths:
            yield from patched_files(text)
        elif "old" not in parts and ("new" in parts or {"content", "contents", "text"} & set(parts[-1:])):
            yield Write(paths[0], text, whole="new" not in parts)


def _is_about_another(failed: Call, later: Call) -> bool:
    """Whether a call acts on another order, say: the agent has moved on, which fixes nothing."""
    key = next(iter(failed.fields), "")
    if failed.effect != "act" or not failed.fields or key not in later.fields:
        return False
    old, new = (re.sub(r"\W", "", str(call.fields[key])).lower() for call in (failed, later))
    is_subject = is_identifying_key(key) or (len(failed.fields) == 1 and old.isdecimal() and not is_setting_key(key))
    is_retyped = sorted(old) == sorted(new) or old in new or new in old  # swapped digits, or a prefix
    return is_subject and not is_retyped


def _is_referred_to(failed: Failure[Call], other: Call) -> bool:
    """As in "retired, use export_v2 instead". A tool that is to be called first is no stand-in."""
    name = re.escape(bare_name(other.tool))
    is_referred_to = re.search(rf"\buse\W+{name}\b(?!.*\b(?:first|before|to)\b)", failed.output[:1000], re.I)
    return bool(is_referred_to)


def _does_the_same(failed: Call, other: Call) -> bool:
    """Another way to read the same thing, or a variant of the same tool. Another deed is another aim."""
    if other.effect != failed.effect or other.runs_own_code or (other.code and not other.fields and not other.hosts):
        return False
    ours, theirs = ([word.removesuffix("s") for word in words(bare_name(call.tool))] for call in (failed, other))
    values, others = (
        {str(value) for _, value in leaves([call.code, call.fields]) if value} for call in (failed, other)
    )
    same_input = len(values & others) * 2 > len(values)
    if failed.effect == "look":
        is_alike = ours[:1] == theirs[:1] and len(set(ours) & set(theirs)) * 2 > min(len(ours), len(theirs))
        return is_alike or same_input
    ours_only, theirs_only = (
        {w for w in a if w not in b and w != "v" and w.isalpha()} for a, b in [(ours, theirs), (theirs, ours)]
    )
    is_variant = ours[:1] == theirs[:1] and not (ours_only and theirs_only)
    reads_a_document = any(map(is_document, values & others)) and _ACTS.isdisjoint([*ours, *theirs])
    return is_variant or (same_input and reads_a_document)
