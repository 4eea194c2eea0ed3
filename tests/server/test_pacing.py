"""Recalls that have had to wait run in batches, and each still gets its own answer."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import pytest

from hardwon.search.embedder import OnnxEmbedder
from hardwon.server import pacing
from tests.server.support import Api

whose = ContextVar("whose")


class Queue:
    """Requests behind a first one, which holds the turn until `go` is set."""

    def __init__(self):
        self.done, self.go, self.entered = [], threading.Event(), threading.Event()

    async def hold(self):
        def wait():
            self.entered.set()
            assert self.go.wait(60)

        self.first = asyncio.create_task(pacing.batched("a", lambda: self.done.append("needless"), wait))
        await asyncio.to_thread(self.entered.wait)

    async def ask(self, name, tenant="a", prepare=lambda: None, recall=whose.get):
        def noting(step, work):
            self.done.append(f"{step} {name}")
            return work()

        whose.set(name)
        asked = pacing.batched(tenant, lambda: noting("prepare", prepare), lambda: noting("recall", recall))
        task = asyncio.create_task(asked)
        await asyncio.sleep(0)
        return task


def test_those_that_waited_are_prepared_together_and_answered_each_with_its_own_variables(monkeypatch):
    monkeypatch.setattr(pacing, "MOST_IN_A_BATCH", 2)

    async def main():
        await queue.hold()
        tasks = [await queue.ask(name) for name in "xyz"]
        queue.go.set()
        return await asyncio.gather(*tasks)

    queue = Queue()
    assert asyncio.run(main()) == ["x", "y", "z"]
    assert queue.done == ["prepare x", "prepare y", "recall x", "recall y", "recall z"]


def test_a_fault_reaches_its_own_request_alone():
    async def main():
        await queue.hold()
        tasks = [await queue.ask("x", recall=lambda: 1 / 0), await queue.ask("y", prepare=lambda: 1 / 0)]
        queue.go.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    queue = Queue()
    failed, answered = asyncio.run(main())
    assert (type(failed), answered) == (ZeroDivisionError, "y")


def test_a_busy_tenant_delays_neither_another_nor_its_own_hints():
    async def main():
        await queue.hold()
        answers = [await (await queue.ask("x", tenant="b")), await pacing.paced("a", lambda: "hint")]
        assert not queue.first.done()
        queue.go.set()
        return answers

    queue = Queue()
    assert asyncio.run(main()) == ["x", "hint"]


def test_a_cancelled_request_takes_no_other_with_it():
    async def main():
        await queue.hold()
        loop = asyncio.get_running_loop()
        leader = await queue.ask("x", prepare=lambda: loop.call_soon_threadsafe(leader.cancel))
        gone, last = await queue.ask("y"), await queue.ask("z")
        gone.cancel()
        await asyncio.sleep(0)
        queue.go.set()
        return await last

    queue = Queue()
    assert asyncio.run(main()) == "z"
    assert "recall y" not in queue.done


@pytest.mark.parametrize(("processes", "helps"), [(0, True), (4, True), (1, False)])
def test_batches_are_for_a_process_that_only_computes_and_has_one_core(local_store, monkeypatch, processes, helps):
    monkeypatch.setattr(pacing, "usable_cores", lambda: 4)
    assert pacing.batches_help(local_store(embedder=OnnxEmbedder()), processes) == helps
    assert not pacing.batches_help(local_store(), processes)  # a user's embedder may be remote


def test_a_crowd_gets_the_answers_that_each_would_get_alone(local_store):
    store = local_store(embedder=OnnxEmbedder())
    for thing in ("invoices", "parcels", "servers", "passports"):
        store.cards.add(f"Check the {thing} twice.", scope="service:office")
    tasks = [f"Look at {n} {thing}" for n in range(6) for thing in ("invoices", "parcels", "servers", "passports")]

    def ask(task):
        return api.post("/v1/recall", json={"task": task, "scopes": ["service:office"]}).json()["prompt"]

    with Api(store) as api, ThreadPoolExecutor(len(tasks)) as pool:
        api.app.state.batches = True
        prompts = list(pool.map(ask, tasks))
    assert prompts == [store.recall(task, scopes=["service:office"]).prompt for task in tasks]
    assert len(set(prompts)) >= 4
