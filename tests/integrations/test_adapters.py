"""What every adapter does, in each framework."""

import asyncio
import threading

import pytest

import hardwon
from hardwon.async_store import AsyncStore
from hardwon.live.tools import tool
from tests.integrations.records import runs, steps
from tests.integrations.shops import (
    INSTRUCTIONS,
    REFUSAL,
    LangChainShop,
    LangGraphShop,
    OpenAIShop,
    PydanticShop,
    refunding,
)

SCOPES = ["service:shop"]
MODES = ["sync", "awaited", "streamed"]
RECOVERY = [("refund", True), ("settle", False), ("refund", False)]


@pytest.fixture(params=[PydanticShop, LangChainShop, LangGraphShop, OpenAIShop])
def framework(request):
    return request.param


@pytest.mark.parametrize("mode", MODES)
def test_the_second_run_is_told_what_the_first_found_out(framework, store, mode, caplog):
    shop = framework(store, scopes=SCOPES)

    assert shop.run("Refund order 17", refunding(17), mode) == "Done."
    store.flush()
    assert shop.run("Refund order 18", refunding(18), mode) == "Done."

    first, second = runs(store)
    (card,) = store.cards.list(kind="recovery")
    unhinted = shop.results["Refund order 17"][0]
    assert shop.instructions["Refund order 17"] == INSTRUCTIONS
    assert shop.instructions["Refund order 18"].startswith(INSTRUCTIONS)
    assert shop.instructions["Refund order 18"].count("`settle") == 1
    assert shop.results["Refund order 18"][0].startswith(unhinted + "\n\n")
    assert "`settle" in shop.results["Refund order 18"][0]
    assert steps(first) == steps(second) == RECOVERY
    assert second.trace.steps[0].result.endswith(REFUSAL)
    assert second.trace.steps[0].arguments == {"order": 18}
    assert [(m.role, m.text) for m in second.trace.messages] == [("user", "Refund order 18"), ("assistant", "Done.")]
    assert (second.outcome, second.review.basis, card.support, card.successes) == ("success", "steps", 2, 1)
    assert not [record for record in caplog.records if record.name == "hardwon"]


def test_calls_of_one_reply_share_a_batch(framework, store):
    framework(store).run("Settle up", [[("settle", 1), ("settle", 2)], [("settle", 3)], "Done."], "awaited")

    a, b, c = (step.batch for step in runs(store)[0].trace.steps)
    assert a == b != c


def test_concurrent_runs_keep_their_own_steps_scopes_subjects_and_tenants(framework, store):
    whose = framework.customer
    shop = framework(
        lambda ctx: store.for_tenant(f"t{whose(ctx) % 2}"), scopes=lambda ctx: [f"shop:{whose(ctx)}"], subject=whose
    )
    shop.scripts = {f"Refund order {n}": refunding(n) for n in range(1, 5)}

    async def all_at_once():
        await asyncio.gather(*(shop.awaited(f"Refund order {n}", n) for n in range(1, 5)))

    asyncio.run(all_at_once())

    for tenant, orders in (("t1", [1, 3]), ("t0", [2, 4])):
        traces = sorted((record.trace for record in runs(store.for_tenant(tenant))), key=lambda trace: trace.task)
        found = [(t.scopes, t.subject, [step.arguments["order"] for step in t.steps]) for t in traces]
        assert found == [((f"shop:{n}",), str(n), [n] * 3) for n in orders]


@pytest.mark.parametrize("mode", MODES)
def test_an_exception_propagates_and_is_a_failure(framework, store, mode):
    with pytest.raises(ConnectionError, match="the model is down"):
        framework(store).run("Settle up", [[("settle", 1)], ConnectionError("the model is down")], mode)

    (record,) = runs(store)
    assert (record.trace.outcome, steps(record)) == ("failure", [("settle", False)])


def test_a_tool_that_crashes_ends_the_run_as_it_would_and_is_recorded(framework, store):
    shop = framework(store)
    if framework is OpenAIShop:
        shop.agent.tools[0] = shop.crashing

    with pytest.raises(Exception, match="the till is broken") as raised:
        shop.run("Refund nothing", refunding(0))

    (record,) = runs(store)
    assert isinstance(raised.value.__cause__ if framework is OpenAIShop else raised.value, ZeroDivisionError)
    assert [step.result for step in record.trace.steps] == ["ZeroDivisionError: the till is broken"]
    assert record.trace.outcome == "failure"


@pytest.mark.parametrize("mode", ["awaited", "streamed"])
def test_a_cancelled_run_is_submitted_without_a_verdict(framework, store, mode):
    shop, reached, release = framework(store), threading.Event(), threading.Event()
    shop.scripts["Settle up"] = [[("settle", 1)], [("settle", 2)], "Done."]

    class Slow(set):
        def add(self, order):
            if order == 2:
                reached.set()
                release.wait(30)

    async def cancel_in_the_second_call():
        run = asyncio.create_task(getattr(shop, mode)("Settle up", None))
        await asyncio.to_thread(reached.wait, 30)
        run.cancel()
        await asyncio.sleep(0)
        release.set()
        with pytest.raises(asyncio.CancelledError):
            await run

    shop.settled = Slow()
    asyncio.run(cancel_in_the_second_call())

    (record,) = runs(store)
    assert (record.outcome, record.errors, record.review.cut_off) == (None, 0, True)


@pytest.mark.parametrize("mode", MODES)
def test_the_judge_outranks_the_critic(framework, store, mode):
    async def judge(result):
        return framework.output(result) != "Done."

    framework(store, judge=judge).run("Refund order 17", refunding(17), mode)

    assert runs(store)[0].trace.outcome == "failure"


@pytest.mark.parametrize("judge", [lambda result: 1 / 0, lambda result: "no", lambda result: None])
def test_without_a_usable_verdict_the_critic_decides(framework, store, judge):
    assert framework(store, judge=judge).run("Refund order 17", refunding(17)) == "Done."

    assert runs(store)[0].review.basis == "steps"


def test_runs_inside_a_task_join_it_and_take_its_verdict(framework, store):
    shop = framework(store, scopes=SCOPES)

    with store.task("Refund order 17") as task:
        shop.run("Refund order 17", [[("refund", 17)], "May I settle it?"])
        shop.run("Yes", refunding(17)[1:], "awaited")
        task.fail()

    (record,) = runs(store)
    assert (steps(record), record.trace.outcome, record.scopes) == (RECOVERY, "failure", tuple(SCOPES))
    assert [m.text for m in record.trace.messages if m.role == "user"] == ["Refund order 17", "Yes"]


def test_another_tenants_task_is_not_joined(framework, store):
    with store.for_tenant("other").task("Something else"):
        framework(store).run("Refund order 17", refunding(17))

    assert [steps(record) for record in runs(store)] == [RECOVERY]
    assert [steps(record) for record in runs(store.for_tenant("other"))] == [[]]


def test_a_decorated_tool_is_recorded_once(framework, store):
    class Decorated(framework):
        def tools(self, refusal):
            return [tool(function) for function in super().tools(refusal)]

    with store.task("Refund order 17"):
        Decorated(store).run("Refund order 17", refunding(17))

    assert [steps(record) for record in runs(store)] == [RECOVERY]


@pytest.mark.parametrize("fault", ["closed", "unreachable", "bad scope", "detector"])
def test_a_fault_in_hardwon_costs_a_warning_and_not_the_run(framework, open_store, tmp_path, fault, caplog):
    store = open_store(detect_failure=(lambda step: 1 / 0) if fault == "detector" else None)
    if fault == "closed":
        store.close()
    if fault == "unreachable":
        (tmp_path / "file").touch()
        store = AsyncStore(tmp_path / "file" / "lessons.db")
    shop = framework(store, scopes=(lambda ctx: ["no scope"]) if fault == "bad scope" else SCOPES)

    assert [shop.run(f"Refund order {n}", refunding(n), mode) for n, mode in enumerate(MODES, 1)] == ["Done."] * 3
    assert "hardwon went without" in caplog.text


def test_a_mistake_in_the_wiring_is_raised_at_once(framework, store):
    with pytest.raises(hardwon.InvalidInput, match="is not a scope"):
        framework(store, scopes=["shop"])
    with pytest.raises(hardwon.InvalidInput, match="takes a store"):
        framework("lessons.db")
