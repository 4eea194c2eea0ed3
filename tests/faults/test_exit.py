"""A program that ends without closing its store ends with its own exit code."""

import pytest

from tests.faults.support import python, quick_store
from tests.support import ROOT

LEAVES_WHILE_EMBEDDING = """
import itertools, threading, time
from hardwon.search.embedder import OnnxEmbedder

embedder, begun = OnnxEmbedder(), threading.Event()

def embed():
    for number in itertools.count():
        embedder.embed([f"text number {number} " * 40])
        begun.set()

class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)  # so that the model returns while the interpreter is being torn down

time.lingering = Lingering()
threading.Thread(target=embed, daemon=True).start()
begun.wait()
time.sleep(0.1)
"""

LEAVES_WHILE_LOADING = """
import sys, threading, time
import hardwon, onnxruntime, tokenizers
from hardwon.search import embedder

load, begun = getattr(embedder, sys.argv[2]), threading.Event()

def noting(*arguments):
    begun.set()
    return load(*arguments)

class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

time.lingering = Lingering()
setattr(embedder, sys.argv[2], noting)
threading.Thread(target=hardwon.Store(sys.argv[1]).recall, args=["Refund order 5"], daemon=True).start()
begun.wait()
"""

EMBEDS_IN_ITS_LAST_HANDLER = """
import atexit, threading

def last():
    thread = threading.Thread(target=lambda: print(embedder.embed(["farewell"]).shape), daemon=True)
    thread.start()
    thread.join(60)

atexit.register(last)
from hardwon.search.embedder import OnnxEmbedder
embedder = OnnxEmbedder()
"""

LEAVES_WHILE_LEARNING = """
import sys, threading, time
from datetime import UTC, datetime
from typing import Annotated
import hardwon, pydantic
from hardwon.db import exits

exits.PATIENCE_SECONDS = 3600
begun = threading.Event()

def slowly(moment):
    if threading.current_thread().name == "hardwon-background":
        begun.set()
        time.sleep(0.1)  # with pydantic's Rust code on the stack
    return moment

class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

time.lingering = Lingering()
moments = pydantic.TypeAdapter(Annotated[datetime, pydantic.AfterValidator(slowly)])
store = hardwon.Store(sys.argv[1], clock=lambda: moments.validate_python(datetime.now(UTC)))
store.submit(sys.argv[2])
begun.wait()
"""

LEAVES_WHILE_A_MODEL_THINKS = """
import asyncio, sys, threading, time
from typing import Annotated
import hardwon, pydantic
from hardwon.db import exits
from pydantic_ai.models.function import FunctionModel

exits.PATIENCE_SECONDS = 3600
begun = threading.Event()

class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

async def think(messages, info):
    slowly = pydantic.AfterValidator(lambda _: (begun.set(), time.sleep(0.1)))
    pydantic.TypeAdapter(Annotated[int, slowly]).validate_python(1)
    await asyncio.sleep(3600)

time.lingering = Lingering()
store = hardwon.Store(sys.argv[1], learner_model=FunctionModel(think), lease_seconds=3600)
store.submit(sys.argv[2])
begun.wait()
"""

LEAVES_WHILE_LOCKED_OUT = """
import sqlite3, sys, time
import hardwon
from hardwon.db import backends, exits, waits

exits.PATIENCE_SECONDS = backends.WAIT_SECONDS = 3600
store = hardwon.Store(sys.argv[1])
other = sqlite3.connect(sys.argv[1])
other.execute("BEGIN IMMEDIATE")
store.recall("Refund order 5", record=False)  # the first sweep is due
while not waits.longer_than(0.3):
    time.sleep(0.05)
"""

CLOSES_AFTER_THE_LAST_HANDLER = """
import atexit, sys, hardwon

class Owner:
    def __init__(self):
        self.store = hardwon.Store(sys.argv[1])
        self.store.submit(sys.argv[2])

    def __del__(self):
        self.store.close()

atexit.register(id, Owner())
"""


@pytest.mark.slow
def test_a_close_after_the_last_handler_does_not_wait_for_a_stopped_thread(tmp_path):
    ended = python("-c", CLOSES_AFTER_THE_LAST_HANDLER, tmp_path / "store", ROOT / "examples" / "runs.jsonl")
    assert ended.returncode == 0
    assert "The next open learns the queued runs." in ended.stderr


@pytest.mark.slow
def test_a_process_that_ends_while_it_learns_leaves_the_rest_queued_and_does_not_abort(tmp_path):
    ended = python("-c", LEAVES_WHILE_LEARNING, tmp_path / "store", ROOT / "examples" / "runs.jsonl")
    assert (ended.returncode, ended.stderr) == (0, "")
    with quick_store(tmp_path / "store", background=False) as store:
        assert store.status().traces["pending"]


@pytest.mark.slow
@pytest.mark.parametrize("program", [LEAVES_WHILE_A_MODEL_THINKS, LEAVES_WHILE_LOCKED_OUT], ids=["model", "database"])
def test_the_exit_does_not_wait_for_an_answer_that_never_comes(program, tmp_path):
    ended = python("-c", program, tmp_path / "store", ROOT / "examples" / "runs.jsonl")
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_process_that_ends_while_a_thread_embeds_does_not_abort():
    ended = python("-c", LEAVES_WHILE_EMBEDDING)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_handler_that_was_registered_before_the_import_can_still_use_the_model():
    assert python("-c", EMBEDS_IN_ITS_LAST_HANDLER).stdout == "(1, 384)\n"


@pytest.mark.slow
@pytest.mark.parametrize("loader", ["load_tokenizer", "_load_session"])
def test_a_process_that_ends_while_its_first_recall_loads_the_model_does_not_abort(loader, tmp_path):
    ended = python("-c", LEAVES_WHILE_LOADING, tmp_path / "store", loader)
    assert (ended.returncode, ended.stderr) == (0, "")
