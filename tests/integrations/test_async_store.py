import asyncio
import inspect
import threading

import pytest
from sqlalchemy import Engine, event

import hardwon
from hardwon.async_store import AsyncStore
from hardwon.decisions import Verifier
from tests.integrations.records import runs, steps
from tests.support import refund_run

pytestmark = pytest.mark.anyio

SCOPES = ["service:shop"]


@pytest.mark.parametrize("path", ["", "cards", "traces", "decisions", "decisions.advisories", "decisions.blacklist"])
def test_every_call_has_an_async_twin(store, path):
    plain, twin = store, AsyncStore(store)
    for name in filter(None, path.split(".")):
        plain, twin = getattr(plain, name), getattr(twin, name)

    calls = {name for name, _ in inspect.getmembers(type(plain), inspect.isfunction) if not name.startswith("_")}
    twins = {name for name, _ in inspect.getmembers(type(twin), inspect.iscoroutinefunction)}
    assert calls - twins <= {"task", "for_tenant"}


async def test_nothing_touches_the_database_on_the_event_loop(location):
    threads = set()

    def note(*_):
        threads.add(threading.current_thread())

    event.listen(Engine, "before_cursor_execute", note)
    try:
        async with AsyncStore(location) as store:
            await store.learn(refund_run("r1"))
            async with store.task("Refund order 18", scopes=SCOPES) as task:
                hint = await task.step("refund", {"order": 18}, error="409 order not settled")
                await task.step("settle", {"order": 18})
                await task.step("refund", {"order": 18})
                task.succeed()
            await store.flush()
            (card,) = await store.cards.list(kind="recovery")
            record = await store.traces.get(task.id)
            others = await store.for_tenant("other").cards.list()
    finally:
        event.remove(Engine, "before_cursor_execute", note)

    assert "`settle" in task.prompt and "`settle" in hint
    assert (card.support, card.successes, record.outcome, others) == (2, 1, "success", [])
    assert threads and threading.current_thread() not in threads


async def test_an_exception_is_a_failure_and_a_cancellation_is_not(store):
    for error in (ValueError, asyncio.CancelledError):
        with pytest.raises(error):
            async with AsyncStore(store).task("Settle") as task:
                await task.step("settle")
                raise error

    assert [(record.outcome, steps(record)[0]) for record in runs(store)] == [
        ("failure", ("settle", False)),
        (None, ("settle", False)),
    ]


async def test_a_store_that_cannot_be_opened_fails_direct_calls_but_no_task(tmp_path, caplog):
    (tmp_path / "lessons.db").write_text("not a database" * 100)
    store = AsyncStore(tmp_path / "lessons.db")

    async with store.task("Refund") as task:
        assert (task.prompt, await task.step("refund", error="no")) == ("", "")
    with pytest.raises(hardwon.StorageError):
        await store.recall("Refund")
    await store.close()

    assert "hardwon went without the store" in caplog.text


async def test_a_task_says_that_it_needs_its_block(store):
    with pytest.raises(hardwon.InvalidInput, match="async with"):
        await AsyncStore(store).task("Refund").step("refund")


async def test_executors_and_verifiers_run_on_the_callers_loop_and_may_use_the_store(store):
    wrapped, loops, count = AsyncStore(store), set(), 40  # more than a default pool has threads
    everyone = asyncio.Barrier(count)

    async def executor(request):
        await everyone.wait()
        await wrapped.cards.list()
        return {"double": request.inputs["n"] * 2}

    async def check(inputs, output):
        loops.add(asyncio.get_running_loop())
        return output["double"] == inputs["n"] * 2

    panel = {"check": Verifier(check, version="2")}

    def decide(n):
        return wrapped.decisions.decide("double", {"n": n}, executor=executor, verifiers=panel)

    decisions = await asyncio.wait_for(asyncio.gather(*map(decide, range(count))), 100)

    assert [decision.output["double"] for decision in decisions] == list(range(0, 2 * count, 2))
    assert (await decide(1)).reused
    assert store.decisions.lookup("double", {"n": 1}, verifiers=panel).hits[0].hit_type == "Exact"
    assert loops == {asyncio.get_running_loop()}


async def test_cancelling_a_decision_cancels_its_executor_and_frees_the_task(store):
    decisions, started, cancelled = AsyncStore(store).decisions, asyncio.Event(), asyncio.Event()
    options = {"task_id": "t1", "verifiers": {"any": lambda inputs, output: True}}

    async def hangs(request):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    deciding = asyncio.create_task(decisions.decide("t", {}, executor=hangs, **options))
    await started.wait()
    deciding.cancel()
    await asyncio.wait_for(cancelled.wait(), 30)

    assert (await decisions.decide("t", {}, executor=lambda request: {"a": 1}, **options)).output == {"a": 1}
