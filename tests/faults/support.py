"""What the fault tests share: the campaign's size, a quick store, and child processes that report over a pipe."""

import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import time
import traceback
import zlib
from contextlib import contextmanager

import numpy as np
import pytest
from sqlalchemy import make_url

import hardwon

FULL = os.environ.get("HARDWON_TEST_FAULTS") == "full"
SEED = int(os.environ.get("HARDWON_TEST_SEED", "1"))
PATIENCE = 90
"""Seconds after which a wait counts as a hang."""

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    ["tests.faults.warm", "tests.faults.test_kills", "sqlalchemy.dialects.postgresql.psycopg"]
)


def sized(short, full):
    return full if FULL else short


def chance(*purpose):
    return random.Random(repr((SEED, *purpose)))


class Words:
    """An embedder that costs nothing, so that a child spends its life in the database."""

    name = "words"

    def embed(self, texts):
        rows = np.ones((len(texts), 16))
        for row, text in zip(rows, texts, strict=True):
            for word in text.split():
                row[zlib.crc32(word.encode()) % 16] += 1
        return rows


def quick_store(location, **options):
    return hardwon.Store(location, **{"embedder": Words(), "sweep_every_hours": None, **options})


def name_of(location):
    return make_url(location).render_as_string() if "://" in str(location) else str(location)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Child:
    """Runs `target(pipe, *arguments)` in another process. What that raises is raised again by `hear`."""

    def __init__(self, target, *arguments):
        self.pipe, theirs = _processes.Pipe()
        self.process = _processes.Process(target=_reporting, args=(target, theirs, *arguments))
        self.process.start()
        theirs.close()

    def hear(self):
        """The next message, or None once the child is gone."""
        assert self.pipe.poll(PATIENCE), "the child hangs"
        try:
            message = self.pipe.recv()
        except (EOFError, ConnectionResetError):
            return None
        if message[0] == "crashed":
            raise RuntimeError(f"The child crashed.\n{message[1]}")
        return message

    def kill(self):
        self.process.kill()
        self.process.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.pipe.close()


def _reporting(target, pipe, *arguments):
    try:
        target(pipe, *arguments)
    except BaseException:  # noqa: BLE001
        pipe.send(("crashed", traceback.format_exc()))


def python(*arguments, unprivileged=False, **options):
    """With `unprivileged`, root gives up the capabilities that let it ignore a file's mode."""
    prefix = []
    if unprivileged and os.geteuid() == 0:
        if not shutil.which("setpriv"):
            missing("setpriv, of util-linux, to drop root's privileges")
        prefix = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    line = [*prefix, sys.executable, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=4 * PATIENCE, check=False, **options)


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def assert_one_clean_line(finished, location, *words):
    assert (finished.returncode, finished.stdout) == (1, ""), finished.stderr
    (line,) = finished.stderr.splitlines()
    assert line.startswith(f"Error: {name_of(location)}")
    assert [word for word in words if word not in line] == [], line


@contextmanager
def small_disk(folder, megabytes):
    """A file system of its own. Yields a function that resizes it."""

    def mount(options):
        return subprocess.run(
            ["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], capture_output=True, check=False
        )

    folder.mkdir()
    if sys.platform != "linux" or not shutil.which("mount") or mount(f"size={megabytes}m").returncode:
        pytest.skip("mounting a tmpfs is not permitted here")
    try:
        yield lambda megabytes: mount(f"remount,size={megabytes}m").check_returncode()
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
