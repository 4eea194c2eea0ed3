"""Quick looks at the transcript of a session that is under way, which may be too long to read at each prompt."""

import json
import mmap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.formats import claude_code
from hardwon.ingest.reading import read_traces
from hardwon.traces.echo import echoes
from hardwon.traces.model import Trace
from hardwon.traces.values import as_dict, as_text

_RECORDS_BEFORE_THE_FIRST_MESSAGE = 200


def first_directory(path: Path) -> str:
    """Where the session began, which names its scope. An event's `cwd` follows every `cd`."""
    with suppress(OSError), path.open("rb") as lines:
        records = _records(islice(lines, _RECORDS_BEFORE_THE_FIRST_MESSAGE), b'"cwd"')
        return next((as_text(record["cwd"]) for record in records if record.get("cwd")), "")
    return ""


def last_prompt(path: Path) -> str:
    return next(filter(None, map(_prompt_in, _records(_last_first(path), b'"user"'))), "")


def run_so_far(path: Path, agent: str) -> Trace:
    """The session's whole run, or that of one of its subagents. Empty while there is no transcript."""
    own = path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl" if agent and path.name else path
    with suppress(InvalidInput):
        for run in read_traces(own, format="claude-code", on_skip=lambda _: None) if own.is_file() else ():
            return run
    return Trace("")


def has_lost_its_cards(path: Path) -> bool:
    """Whether the conversation was compacted after its last prompt, and not given cards since."""
    for record in _records(_last_first(path), b'"user"', b'"compact_boundary"', b'"SessionStart"'):
        if record.get("subtype") == "compact_boundary":
            return True
        added = as_dict(record.get("attachment"))
        given = added.get("content") if added.get("type") == "hook_additional_context" else None
        if _prompt_in(record) or (isinstance(given, list) and any(echoes(as_text(text)) for text in given)):
            return False
    return False


def _prompt_in(record: dict[str, Any]) -> str:
    """By the transcript's own reader, so that both take the same records for prompts."""
    if record.get("type") != "user" or not as_dict(record.get("message")).get("content"):
        return ""
    reader = claude_code.Reader()
    reader.add({name: value for name, value in record.items() if name != "cwd"})
    return next((trace.task for trace in reader.runs()), "")


def _last_first(path: Path) -> Iterator[bytes]:
    with (
        suppress(OSError, ValueError),  # there is no transcript yet, or an empty one
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
    ):
        end = len(text)
        while end > 0:
            start = text.rfind(b"\n", 0, end) + 1
            yield text[start:end]
            end = start - 1


def _records(lines: Iterable[bytes], *words: bytes) -> Iterator[dict[str, Any]]:
    for line in lines:
        if any(word in line for word in words):
            with suppress(ValueError, RecursionError):  # half written; learning reports a line that stays so
                yield as_dict(json.loads(line))
