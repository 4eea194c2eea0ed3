"""Keeps the logs of a session as fixtures, without this machine's paths and the programs' own prompts."""

import json
import re
import shutil
from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")

_HOME = "/home/dev"
_LONGEST_TEXT = 500
_PROMPTS = {
    "rendered",
    "shape",
    "params",
    "base_instructions",
    "state",
    "permission_profile",
    "thread_settings",
    "tools",
}
_KEPT_ATTACHMENTS = ("queued_command", "hook_additional_context")


def logs_of(desk):
    return next(folder for name in (".claude/projects", ".codex/sessions") if (folder := desk.home / name).is_dir())


def record(desk, name):
    shutil.rmtree(RECORDED / name, ignore_errors=True)
    logs = logs_of(desk)
    for file in filter(Path.is_file, logs.rglob("*")):
        kept = RECORDED / name / _moved(str(file.relative_to(logs.parent)), desk)
        kept.parent.mkdir(parents=True, exist_ok=True)
        lines = _moved(file.read_text(), desk).splitlines()
        kept.write_text("".join(json.dumps(_cut(json.loads(line))) + "\n" for line in lines))


def _moved(text, desk):
    """Claude Code also names folders after a path."""
    folder = str(desk.folder)
    return text.replace(folder, _HOME).replace(re.sub(r"\W|_", "-", folder), _HOME.replace("/", "-"))


def _cut(value):
    if isinstance(value, list):
        return [_cut(item) for item in value]
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_TEXT or value.startswith("<task-") else f"{value[:70]} [cut]"
    if not isinstance(value, dict):
        return value
    if value.get("type") == "attachment" and value["attachment"]["type"] not in _KEPT_ATTACHMENTS:
        value = value | {"attachment": {"type": value["attachment"]["type"]}}
    if value.get("type") == "api-request-blob":
        value = value | {"message": {"role": value["message"]["role"], "content": "[cut]"}}
    if value.get("role") == "developer":
        value = value | {"content": "[cut]"}
    return {name: _cut(item) for name, item in value.items() if name not in _PROMPTS}
