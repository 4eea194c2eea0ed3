"""Sends runs in requests of a size that the server takes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from hardwon.client.transport import TooLarge, Transport
from hardwon.client.wire import RUNS_MEDIA_TYPE, encodings
from hardwon.ingest.reading import Skipped
from hardwon.learning.report import LearnReport, Receipt
from hardwon.privacy.redaction import redact
from hardwon.traces.model import Trace

Total = TypeVar("Total", LearnReport, Receipt)

_BATCH_BYTES = 2**20
_BATCH_RUNS = 100


@dataclass
class _Run:
    id: str
    encoded: bytes
    shorter: Iterator[bytes]


def send_runs(
    server: Transport, path: str, runs: Iterable[Trace], total: Total, refuse: Callable[[Skipped], None], **request: Any
) -> None:
    """Adds the server's answers to `total`. A batch that is too large is halved, and a single run is shortened."""

    def send(batch: list[_Run]) -> None:
        content = b"[" + b",".join(run.encoded for run in batch) + b"]"
        try:
            part = server.send(
                type(total), "POST", path, content=content, media_type=RUNS_MEDIA_TYPE, once=True, **request
            )
        except TooLarge as error:
            if len(batch) > 1:
                send(batch[: len(batch) // 2])
                send(batch[len(batch) // 2 :])
            elif shorter := next(batch[0].shorter, None):
                send([_Run(batch[0].id, shorter, batch[0].shorter)])
            else:
                refuse(Skipped(f"run {redact(batch[0].id)}", str(error)))
        else:
            _add(total, part)

    for batch in _batches(runs):
        send(batch)


def _add(total: Total, part: Total) -> None:
    for field in fields(total):
        so_far = getattr(total, field.name)
        so_far += getattr(part, field.name)  # lists grow in place: the reader is adding to them too
        setattr(total, field.name, so_far)


def _batches(runs: Iterable[Trace]) -> Iterator[list[_Run]]:
    batch: list[_Run] = []
    size = 0
    for run in runs:
        forms = encodings(run)
        batch.append(_Run(str(run.id), next(forms), forms))
        size += len(batch[-1].encoded)
        if size >= _BATCH_BYTES or len(batch) == _BATCH_RUNS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
