"""A store's first recall loads the model, the vectors and the kinds of lesson side by side."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import hardwon
from hardwon.search import embedder, sqlite
from tests.support import refund_run

QUESTION = {"task": "Refund order 5", "scopes": ["service:shop"], "record": False}


@pytest.fixture
def reopened(tmp_path):
    with hardwon.Store(tmp_path / "store", background=False) as store:
        store.learn(refund_run("r1"))
        store.cards.add("A refund takes three days.", scope="service:shop")
    with hardwon.Store(tmp_path / "store", background=False) as store:
        yield store


def test_the_vectors_are_read_once_and_without_waiting_for_the_model(reopened, monkeypatch):
    load_copy, load_model, read, loaded = sqlite._load, embedder._shared_model, threading.Event(), []

    def noting(copy, *arguments):
        load_copy(copy, *arguments)
        loaded.append(copy)
        read.set()

    def after_the_vectors(*arguments):
        assert read.wait(60)
        return load_model(*arguments)

    monkeypatch.setattr(sqlite, "_load", noting)
    monkeypatch.setattr(embedder, "_shared_model", after_the_vectors)
    first = reopened.recall(**QUESTION)
    assert "settle" in first.prompt and "three days" in first.prompt
    assert first == reopened.recall(**QUESTION)
    assert len([copy for copy in loaded if copy.matrix]) == 1


def test_a_process_that_can_start_no_thread_still_recalls_by_meaning(reopened, monkeypatch, caplog):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    embedder._shared_model.cache_clear()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert "three days" in reopened.recall(**QUESTION).prompt
    assert caplog.records == []


def test_first_recalls_that_come_at_once_load_one_tokenizer(reopened, monkeypatch):
    load, loads, together = embedder.load_tokenizer, [], threading.Barrier(8)

    def slowly(*arguments):
        loads.append(arguments)
        time.sleep(0.2)
        return load(*arguments)

    def recall(_):
        together.wait(60)
        return reopened.recall(**QUESTION).prompt

    embedder._shared_model.cache_clear()
    embedder._cached_tokenizer.cache_clear()
    monkeypatch.setattr(embedder, "load_tokenizer", slowly)
    with ThreadPoolExecutor(8) as pool:
        assert all("three days" in prompt for prompt in pool.map(recall, range(8)))
    assert len(loads) == 1
