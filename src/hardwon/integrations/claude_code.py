"""Claude Code's hooks. Each event starts a process, so the store is imported only when there is work for it."""

import json
import logging
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hardwon.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from hardwon.live.sessions import AgentSession
    from hardwon.store import Store

log = logging.getLogger("hardwon")

Event = dict[str, Any]
OpenStore = Callable[..., AbstractContextManager["Store"]]

_HANDLERS: dict[str, dict[str, Any]] = {
    "UserPromptSubmit": {"timeout": 20},
    "PostToolUseFailure": {"timeout": 20},
    "Stop": {"async": True},
    "SubagentStop": {"async": True},
    "SessionEnd": {"timeout": 60},  # the default is 1.5 seconds, and `claude -p` ends async hooks when it exits
}
_RECORDS_BEFORE_THE_FIRST_MESSAGE = 200


def settings(db: str, tenant: str) -> dict[str, Any]:
    """For settings.json. Hooks run in the project's folder: -P keeps its files from being imported as modules."""
    line = shlex.join([sys.executable, "-P", "-m", "hardwon", f"--db={db}", f"--tenant={tenant}", "hook"])
    command = f"{line} || exit 1"  # status 2, as from a usage error, would block the prompt
    return {
        "hooks": {
            name: [{"hooks": [{"type": "command", "command": command, **rest}]}] for name, rest in _HANDLERS.items()
        }
    }


def parse(data: bytes) -> Event:
    with suppress(ValueError, RecursionError):
        event = json.loads(data.decode("utf-8-sig", errors="replace"))
        if isinstance(event, dict) and isinstance(event.get("hook_event_name"), str):
            return event
    raise InvalidInput("Standard input is not a Claude Code hook event. `hardwon hook-settings` prints the settings.")


def answer(event: Event, open_store: OpenStore) -> dict[str, Any] | None:
    """What to print for the event, if anything."""
    name = event["hook_event_name"]
    if name in ("Stop", "SubagentStop", "SessionEnd"):
        _learn(event, open_store)
    elif name in _HANDLERS and not event.get("is_interrupt") and (context := _recall(event, open_store)):
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    return None


def _recall(event: Event, open_store: OpenStore) -> str:
    try:
        opening = open_store(background=False)  # the user is waiting
    except NotFound:  # the first turn's end makes it
        return ""
    from hardwon.ingest.failure import make_step
    from hardwon.ingest.formats.coding import repo_scopes

    with opening as store:
        session, scopes = _session(store, event), repo_scopes(_first_directory(event))
        if event["hook_event_name"] == "UserPromptSubmit":
            return session.prompt(event.get("prompt") or "", scopes)
        step = make_step(event.get("tool_name") or "", event.get("tool_input"), error=event.get("error") or "")
        return session.hint(step, scopes) if step.failed else ""


def _learn(event: Event, open_store: OpenStore) -> None:
    field = "agent_transcript_path" if event["hook_event_name"] == "SubagentStop" else "transcript_path"
    path = Path(event.get(field) or "").expanduser()
    if not path.is_file() or not path.stat().st_size:  # a session that was closed before its first prompt has none
        return
    from hardwon.ingest.reading import read_traces

    written_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    traces = list(read_traces(path, format="claude-code", on_skip=lambda skipped: log.warning("%s", skipped)))
    with open_store(create=True) as store:
        for trace in traces:
            if trace.id == _run_id(event):  # first, so that cards are judged by the words that were shown
                _session(store, event).credit_last_turn(trace, written_at=written_at)
        for refused in store.learn(traces).unreadable if traces else ():
            log.warning("%s", refused)


def _session(store: "Store", event: Event) -> "AgentSession":
    from hardwon.ids import new_id
    from hardwon.live.sessions import AgentSession

    return AgentSession(store._recaller, str(event.get("session_id") or new_id()), run=_run_id(event) or new_id())


def _run_id(event: Event) -> str:
    """As the transcript's reader names it."""
    return "/".join(str(event[key]) for key in ("session_id", "agent_id") if event.get(key))


def _first_directory(event: Event) -> Any:
    """The reader takes the scope from where the session began, while an event's `cwd` follows every `cd`."""
    directories = (record.get("cwd") for record in _first_records(Path(event.get("transcript_path") or "")))
    return next(filter(None, directories), event.get("cwd"))


def _first_records(path: Path) -> Iterator[dict[str, Any]]:
    if not path.expanduser().is_file():
        return
    with path.expanduser().open("rb") as lines:
        for line in islice(lines, _RECORDS_BEFORE_THE_FIRST_MESSAGE):
            with suppress(ValueError):  # half written; learning reports a line that stays so
                if isinstance(record := json.loads(line), dict):
                    yield record
