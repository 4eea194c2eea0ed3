"""Runs that the client has already read, as they travel to the server."""

from dataclasses import replace

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from hardwon.errors import InvalidInput
from hardwon.ingest.fields import moment
from hardwon.settings import explain
from hardwon.traces.model import Trace
from hardwon.traces.values import json_safe

RUNS_MEDIA_TYPE = "application/vnd.hardwon.runs+json"

_RUNS = TypeAdapter(list[Trace])


def encode_run(trace: Trace) -> bytes:
    return to_json(json_safe(trace))


def decode_runs(body: bytes) -> list[Trace]:
    try:
        runs = _RUNS.validate_json(body)
    except ValidationError as error:
        raise InvalidInput(f"The body is not a list of runs: {explain(error)[:500]}") from None
    return [replace(run, started_at=moment(run.started_at and run.started_at.isoformat())) for run in runs]
