"""Keeps the runs that end while the store is away in a folder, and sends them when it is back.

A run is one file, which goes once the store has answered for it. Processes may share the folder: at worst both send a
run, and it counts once.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import AwareDatetime, TypeAdapter, ValidationError
from pydantic_core import to_json

from hardwon.db import exits
from hardwon.db.waits import Patience
from hardwon.errors import HardwonError, InvalidInput
from hardwon.ids import digest, new_id
from hardwon.learning.intake import trimmed
from hardwon.learning.report import Receipt
from hardwon.traces.model import Trace
from hardwon.traces.values import json_safe

log = logging.getLogger("hardwon")

Deliver = Callable[[str, Trace, timedelta], Receipt]
"""Submits a tenant's run, which has waited so long."""

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0


@dataclass(frozen=True)
class _Kept:
    tenant: str
    ended_at: AwareDatetime
    run: Trace


_KEPT = TypeAdapter(_Kept)


class Spool:
    def __init__(
        self,
        path: str | Path,
        destination: object,
        *,
        max_bytes: int,
        deliver: Deliver,
        redact: Callable[[str], str],
        clock: Callable[[], datetime],
    ) -> None:
        """Each `destination` has a folder of its own under `path`, so no run can reach another store."""
        self._folder = Path(path).expanduser().absolute() / digest(destination)
        self._max_bytes, self._deliver, self._redact, self._clock = max_bytes, deliver, redact, clock
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidInput(f"spool_path must be a folder that can be written. {path}: {error.strerror}.") from None

    def keep(self, tenant: str, trace: Trace) -> None:
        run = json_safe(trimmed(trace, self._redact))
        content = to_json({"tenant": tenant, "ended_at": self._clock(), "run": run})
        if self._size() + len(content) > self._max_bytes:
            raise HardwonError(f"{self._folder} is full. Raise spool_max_bytes, or bring the store back.")
        draft = self._folder / f"{new_id()}-{digest(tenant, length=8)}.part"
        try:
            draft.write_bytes(content)
            draft.rename(draft.with_suffix(".json"))
        finally:
            draft.unlink(missing_ok=True)
        log.warning("The run is kept in %s, and will be sent when the store is back.", self._folder)
        self.wake()

    def wake(self) -> None:
        """Starts sending in the background, if any run waits."""
        if not (self._thread and self._thread.is_alive()) and not self._closing.is_set() and self._files():
            thread = threading.Thread(target=self._work, name="hardwon-spool", daemon=True)
            thread.start()
            self._thread = thread

    def send(self, tenant: str | None = None) -> None:
        """One tenant's runs or all, the oldest first. Raises what the store raises, and leaves the rest."""
        for file in self._files(tenant):
            with suppress(FileNotFoundError):  # another process has sent it
                self._send(file)
                file.unlink()

    def close(self, patience: Patience) -> None:
        """Makes a last attempt. What is left waits for the next store or client with this folder."""
        self.wake()
        self._closing.set()
        if self._thread:
            patience.join(self._thread)

    def _work(self) -> None:
        pause = _FIRST_PAUSE
        while self._files():
            is_last = self._closing.is_set()
            try:
                with exits.held_off():
                    self.send()
            except (HardwonError, OSError) as error:
                log.info("The spool could not be sent: %s", error)
                if is_last:
                    return
                self._closing.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    def _send(self, file: Path) -> None:
        """A run that the store refuses would be refused again, so it is dropped."""
        try:
            kept = _KEPT.validate_json(file.read_bytes())
            waited = max(self._clock() - kept.ended_at, timedelta())
            faults = list(map(str, self._deliver(kept.tenant, kept.run, waited).unreadable))
        except ValidationError:
            faults = ["the file is damaged"]
        except InvalidInput as error:
            faults = [str(error)]
        for fault in faults:
            log.warning("hardwon dropped the spooled run %s: %s", file, fault)

    def _files(self, tenant: str | None = None) -> list[Path]:
        return sorted(self._folder.glob("*.json" if tenant is None else f"*-{digest(tenant, length=8)}.json"))

    def _size(self) -> int:
        total = 0
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):
                total += file.stat().st_size
        return total
