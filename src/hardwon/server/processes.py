"""Keeps several copies of a server running. One Python process cannot use more than about one core."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from hardwon.errors import HardwonError

log = logging.getLogger("hardwon.server")

Job = Callable[[], None]

_LOOK_EVERY_SECONDS = 0.2
_PAUSE_BEFORE_RESTART_SECONDS = 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def supervise(jobs: Sequence[Job], stopping: threading.Event, release_port: Callable[[], None]) -> None:
    """Runs each job in a process until `stopping`. One that is killed is replaced, and one that fails ends all."""
    running = {_start(job): job for job in jobs}
    try:
        while not stopping.is_set():
            wait([process.sentinel for process in running], _LOOK_EVERY_SECONDS)
            for process in [process for process in running if process.exitcode is not None]:
                if (process.exitcode or 0) > 0:
                    raise HardwonError("A server process failed. Its error is in the log above.")
                if not stopping.wait(_PAUSE_BEFORE_RESTART_SECONDS):
                    log.warning("A server process ended with %s, and is being replaced", process.exitcode)
                    job = running.pop(process)
                    running[_start(job)] = job
    finally:
        release_port()  # else new clients would queue, unanswered, until the last request is finished
        for process in running:
            process.terminate()
        for process in running:
            process.join()


def _start(job: Job) -> BaseProcess:
    process = multiprocessing.get_context("spawn").Process(target=_run, args=(job,), name="hardwon-server")
    process.start()
    return process


def _run(job: Job) -> None:
    threading.Thread(target=_stop_with_parent, name="hardwon-orphan", daemon=True).start()
    job()


def _stop_with_parent() -> None:
    """After a SIGKILL of the parent, its servers would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
