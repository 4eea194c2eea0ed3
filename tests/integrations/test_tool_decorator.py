import asyncio
import inspect

import pytest

from hardwon import InvalidInput
from hardwon.async_store import AsyncStore
from hardwon.live.tools import tool
from tests.integrations.records import runs, steps
from tests.support import refund_run

SCOPES = ["service:shop"]
REFUSAL = "Error: 409 order not settled"


@tool
def refund(order: int, answer=REFUSAL):
    """Refunds an order."""
    if isinstance(answer, BaseException):
        raise answer
    return answer


@tool(name="settle")
async def settle_order(order):
    await asyncio.sleep(0)
    return refund(order, "ok")


def test_outside_a_task_it_does_nothing(store):
    store.learn(refund_run("r1"))
    with store.task("Over already", scopes=SCOPES):
        pass

    assert (refund(1), asyncio.run(settle_order(1))) == (REFUSAL, "ok")
    assert [record.steps for record in runs(store)] == [3, 0]
    assert (refund.__doc__, [*inspect.signature(refund).parameters]) == ("Refunds an order.", ["order", "answer"])


def test_text_gets_the_hint_an_exception_gets_a_note_and_other_values_stay_as_they_are(store):
    store.learn(refund_run("r1"))
    error, record = ValueError("409 order not settled"), {"error": REFUSAL}

    @tool(name="refund")
    def raises(order):
        raise error

    with store.task("Refund", scopes=SCOPES):
        text, same = refund(1), refund(1, record)
        with pytest.raises(ValueError) as raised:
            raises(order=1)

    assert text.startswith(REFUSAL) and "`settle" in text
    assert same is record
    assert raised.value is error and "`settle" in error.__notes__[0]
    assert steps(runs(store)[-1]) == [("refund", True)] * 3
    assert runs(store)[-1].trace.steps[0].arguments == {"order": 1}


def test_a_call_that_does_not_fit_raises_pythons_own_error(store):
    with store.task("Refund"), pytest.raises(TypeError, match="positional arguments but 3 were given"):
        refund(1, 2, 3)

    assert steps(runs(store)[0]) == [("refund", True)]


def test_an_interruption_is_no_failure(store):
    with pytest.raises(KeyboardInterrupt), store.task("Refund"):
        refund(1, KeyboardInterrupt())

    assert [(record.outcome, record.errors) for record in runs(store)] == [(None, 0)]


@pytest.mark.anyio
async def test_concurrent_tasks_do_not_mix_parallel_calls_share_a_batch_and_inner_calls_are_no_steps(store):
    async def work(order):
        async with AsyncStore(store).task(str(order)):
            await asyncio.gather(settle_order(order), settle_order(order))
            await settle_order(order)

    await asyncio.gather(work(1), work(2))

    assert len(runs(store)) == 2
    for trace in (record.trace for record in runs(store)):
        assert [(step.tool, step.arguments) for step in trace.steps] == [("settle", {"order": int(trace.task)})] * 3
        assert trace.steps[0].batch == trace.steps[1].batch != trace.steps[2].batch


def test_a_generator_is_refused():
    with pytest.raises(InvalidInput, match="returns its result"):
        tool(lambda: (yield))
