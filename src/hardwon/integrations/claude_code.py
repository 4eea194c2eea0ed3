"""Claude Code's hooks. An event may start a process, so the store is imported only when there is work for it."""

import json
import logging
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hardwon.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from hardwon.live.sessions import AgentSession
    from hardwon.store import Store
    from hardwon.traces.model import Trace

log = logging.getLogger("hardwon")

Event = dict[str, Any]
OpenStore = Callable[..., AbstractContextManager["Store"]]

_WAITED_FOR, _IN_THE_BACKGROUND = {"timeout": 20}, {"async": True}
_HOOKS: list[tuple[str, str, Mapping[str, Any]]] = [
    ("SessionStart", "compact", _WAITED_FOR),
    ("SessionStart", "startup|resume", _IN_THE_BACKGROUND),
    ("UserPromptSubmit", "", _WAITED_FOR),
    ("PreToolUse", "", _WAITED_FOR),
    ("PostToolUseFailure", "", _WAITED_FOR),
    ("PostToolBatch", "", _WAITED_FOR),
    ("Stop", "", _IN_THE_BACKGROUND),
    ("SubagentStop", "", _IN_THE_BACKGROUND),
    ("SessionEnd", "", {"timeout": 60}),  # the default is 1.5 seconds, and `claude -p` ends async hooks when it exits
]
_ENDINGS = ("Stop", "SubagentStop", "SessionEnd")
_PATHS = ("transcript_path", "agent_transcript_path")


def settings(db: str, tenant: str, *, check: bool = False, edit_hints: bool = False) -> dict[str, Any]:
    """For settings.json. Hooks run in the project's folder: -P keeps its files from being imported as modules."""
    line = shlex.join([sys.executable, "-P", "-m", "hardwon", f"--db={db}", f"--tenant={tenant}", "hook"])
    command = f"{line} || exit 1"  # status 2, as from a usage error, would block the prompt
    hooks: dict[str, list[dict[str, Any]]] = {}
    # An older Claude Code that meets an event that it does not know ignores the whole file, deny rules included.
    wanted = {"PostToolBatch": edit_hints, "PreToolUse": check}
    for name, matcher, how in (hook for hook in _HOOKS if wanted.get(hook[0], True)):
        entry = {"hooks": [{"type": "command", "command": command, **how}]}
        hooks.setdefault(name, []).append({"matcher": matcher, **entry} if matcher else entry)
    return {"hooks": hooks}


def respond(
    data: bytes,
    open_store: OpenStore,
    complain: Callable[[str], None],
    *,
    folder: str = "",
    environment: Mapping[str, str] = os.environ,
) -> str:
    """What to print for the event. `folder` and `environment` are those that Claude Code gave the hook."""
    event = None
    try:
        event = parse(data)
        event |= {name: Path(folder, Path(event[name]).expanduser()) for name in _PATHS if event.get(name)}
        said = answer(event, open_store, environment)
    except Exception as error:  # noqa: BLE001 - the user is told, and Claude Code goes on
        message = f"hardwon skipped a hook: {error}"
        complain(message)
        said = {"systemMessage": message} if event else None
    return f"{json.dumps(said)}\n" if said else ""


def parse(data: bytes) -> Event:
    with suppress(ValueError, RecursionError):
        event = json.loads(data.decode("utf-8-sig", errors="replace"))
        if isinstance(event, dict) and isinstance(event.get("hook_event_name"), str):
            return event
    raise InvalidInput("Standard input is not a Claude Code hook event. `hardwon hook-settings` prints the settings.")


def answer(event: Event, open_store: OpenStore, environment: Mapping[str, str] | None = None) -> dict[str, Any] | None:
    name = event["hook_event_name"]
    if name in _ENDINGS:
        _learn(event, open_store, environment or {})
    elif (
        any(name == hook[0] for hook in _HOOKS)
        and not event.get("is_interrupt")
        and (said := _recall(event, open_store))
    ):
        return {"hookSpecificOutput": {"hookEventName": name, **said}}
    return None


def _recall(event: Event, open_store: OpenStore) -> dict[str, str]:
    try:
        opening = open_store(background=False)  # the user is waiting
    except NotFound:  # the first turn's end makes it
        return {}
    from hardwon.integrations.hook_answers import answer_to

    with opening as store:
        return answer_to(event, _session(store, event))


def _learn(event: Event, open_store: OpenStore, environment: Mapping[str, str]) -> None:
    field = "agent_transcript_path" if event["hook_event_name"] == "SubagentStop" else "transcript_path"
    path = Path(event.get(field) or "")
    if not path.is_file() or not path.stat().st_size:  # a session that was closed before its first prompt has none
        return
    from hardwon.ingest.reading import read_traces

    written_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    read = read_traces(path, format="claude-code", on_skip=lambda skipped: log.warning("%s", skipped))
    traces = [_with_operator(trace, environment) for trace in read]
    with open_store(create=True) as store:
        for trace in traces:
            if trace.id == _run_id(event):  # first, so that cards are judged by the words that were shown
                _session(store, event).credit(trace, written_at=written_at)
        for refused in store.learn(traces).unreadable if traces else ():
            log.warning("%s", refused)


def _with_operator(trace: "Trace", environment: Mapping[str, str]) -> "Trace":
    """A hook's environment tells what a transcript may not: whether anyone is at the keyboard."""
    from hardwon.ingest.formats.claude_code import INTERACTIVE

    if (
        environment.get("CI", "").lower() not in ("", "0", "false")
        or environment.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    ):
        return replace(trace, metadata=trace.metadata | {"operator": False})
    if environment.get("CLAUDE_CODE_ENTRYPOINT") in INTERACTIVE:
        return replace(trace, metadata={"operator": True} | trace.metadata)
    return trace


def _session(store: "Store", event: Event) -> "AgentSession":
    from hardwon.ids import new_id
    from hardwon.live.sessions import AgentSession

    return AgentSession(store._recaller, str(event.get("session_id") or new_id()), run=_run_id(event) or new_id())


def _run_id(event: Event) -> str:
    """As the transcript's reader names it."""
    return "/".join(str(event[key]) for key in ("session_id", "agent_id") if event.get(key))
