"""Runs that the client has already read, as they travel to the server."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from hardwon.errors import InvalidInput
from hardwon.ingest.failure import judged
from hardwon.ingest.fields import moment
from hardwon.learning.intake import MAX_KEPT_CHARACTERS, clipped, named, trimmed
from hardwon.lessons.contrast.sources import holds, scalars
from hardwon.privacy.redaction import redact
from hardwon.settings import explain
from hardwon.traces.model import Step, Trace
from hardwon.traces.values import json_safe

RUNS_MEDIA_TYPE = "application/vnd.hardwon.runs+json"

WAITED_HEADER = "Hardwon-Waited-Seconds"
"""For how long the runs of a request have been kept in a spool."""

_SHORTEST = 300

_RUNS = TypeAdapter(list[Trace])


def encode_run(trace: Trace) -> bytes:
    return to_json(json_safe(trace))


def encodings(trace: Trace) -> Iterator[bytes]:
    """The run without what a store would cut off anyway; then ever shorter, for a server that finds it too large."""
    limit = MAX_KEPT_CHARACTERS
    texts = [trace.task, *(step.result or "" for step in trace.steps), *(message.text for message in trace.messages)]
    trace = trimmed(trace, redact) if max(map(len, texts)) > limit else named(trace)
    yield (last := encode_run(trace))
    while (limit := limit // 2) >= _SHORTEST:
        trace = trimmed(trace, redact, limit)
        steps = tuple(replace(step, arguments=_shortened(step.arguments, limit)) for step in trace.steps)
        if len(shorter := encode_run(replace(trace, steps=steps))) < len(last):
            yield (last := shorter)


def outline(step: Step, proposed: Step) -> dict[str, Any]:
    """As much of an earlier step as a check reads: of its result, only the proposed call's values that it holds."""
    step = judged(step)
    result = (step.result or "").lower()
    return {
        "tool": step.tool,
        "arguments": _shortened(json_safe(step.arguments), _SHORTEST),
        "result": "\n".join(str(value) for _, value in scalars(proposed.arguments) if holds(result, value)),
        "failed": step.failed,
        "interrupted": step.interrupted,
    }


def _shortened(value: Any, limit: int) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item, limit) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item, limit) for item in value]
    return clipped(value, limit) if isinstance(value, str) else value


def decode_runs(body: bytes) -> list[Trace]:
    try:
        runs = _RUNS.validate_json(body)
    except ValidationError as error:
        raise InvalidInput(f"The body is not a list of runs: {explain(error)[:500]}") from None
    return [replace(run, started_at=moment(run.started_at and run.started_at.isoformat())) for run in runs]
