"""A Google ADK session, as its session services and `adk web` export it."""

from typing import Any

from hardwon.ids import digest
from hardwon.ingest.conversation import Conversation
from hardwon.ingest.fields import moment
from hardwon.ingest.formats import gemini
from hardwon.traces.model import Trace
from hardwon.traces.values import as_text, dicts_in, first


def recognises(record: dict[str, Any]) -> bool:
    events = record.get("events")
    return isinstance(events, list) and any(map(gemini.is_event, dicts_in(events[:1])))


def read(record: dict[str, Any]) -> list[Trace]:
    run, events = Conversation(partial=True), dicts_in(record["events"])
    for event in events:
        gemini.read({"invocation_id": None, "author": None} | event, run)
    return [run.trace(id=_run_id(record), started_at=moment(events[0].get("timestamp")))]


def _run_id(session: dict[str, Any]) -> str:
    """An application may choose a session's id, and it need only be unique for one user."""
    id, owner = as_text(session.get("id")), (first(session, "app_name", "appName"), first(session, "user_id", "userId"))
    return f"{id}/{digest(*owner)[:12]}" if id and any(owner) else id
