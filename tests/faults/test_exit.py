"""A program that ends without closing its store ends with its own exit code."""

import pytest

from tests.faults.support import python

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
