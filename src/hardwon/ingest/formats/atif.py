"""The Agent Trajectory Interchange Format. A trajectory is a run, and so is each subagent's that it embeds."""

from collections.abc import Iterator
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import Conversation
from hardwon.ingest.fields import with_fields
from hardwon.ingest.formats import coding
from hardwon.ingest.protocol import Unread
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text, dicts_in, first


def recognises(record: dict[str, Any]) -> bool:
    return str(record.get("schema_version")).upper().startswith("ATIF")


def read(record: dict[str, Any]) -> list[Trace | Unread]:
    unread: list[Unread] = []
    main, *subagents = _trajectories(record, coding.Transcript(), unread)
    return [with_fields(main, record), *subagents, *unread]


def _trajectories(
    record: dict[str, Any], parent: coding.Transcript, unread: list[Unread], number: int = 0
) -> Iterator[Trace]:
    steps = record.get("steps")
    if not isinstance(steps, list) or len(dicts_in(steps)) != len(steps):
        raise InvalidInput("the trajectory's 'steps' is not a list of objects")
    # Subagents may share their parent's session id.
    parts = (parent.id or record.get("session_id"), record.get("trajectory_id") or (parent.id and number))
    session = coding.Transcript("/".join(as_text(part) for part in parts if part), Conversation())
    extra = as_dict(as_dict(record.get("agent")).get("extra"))
    remote = as_dict(extra.get("git")).get("repository_url") or parent.remote
    for step in steps:
        session.note(extra.get("cwd") or parent.working_directory, step.get("timestamp"), remote)
        _read_step(step, session.run)
    unread += session.run.unread()
    yield session.trace() or Trace(session.id)
    for n, subagent in enumerate(dicts_in(record.get("subagent_trajectories")), 1):
        yield from _trajectories(subagent, session, unread, n)


def _read_step(step: dict[str, Any], run: Conversation) -> None:
    run.next_turn()
    coding.say(run, step.get("source"), step.get("message"))
    if step.get("is_copied_context"):  # its calls belong to the trajectory that it was copied from
        return
    calls = dicts_in(step.get("tool_calls"))
    for call in calls:
        run.call(call.get("tool_call_id"), call.get("function_name"), call.get("arguments"))
    results = dicts_in(as_dict(step.get("observation")).get("results")) if calls else []
    # Results without an id come in the calls' order; a terminal gives one screen after the last of several commands.
    named = {as_text(result.get("source_call_id")) for result in results}
    unnamed = [result for result in results if not result.get("source_call_id")]
    waiting = [call for call in calls if not call.get("tool_call_id") or as_text(call["tool_call_id"]) not in named]
    ids = iter(call.get("tool_call_id") for call in waiting[-len(unnamed) :])
    for result in results:
        id = result.get("source_call_id") or next(ids, None)
        if result.get("content") is not None:
            flags = {**as_dict(step.get("extra") if len(calls) == 1 else None), **as_dict(result.get("extra"))}
            run.answer(id, result["content"], failed=first(flags, "is_error", "tool_result_is_error") is True or None)
