import asyncio

import agents
import pytest

from tests.integrations.records import runs, steps
from tests.integrations.shops import OpenAIShop, refunding
from tests.support import refund_run

SCOPES = ["service:shop"]


def test_the_users_hooks_filter_and_formatter_still_run_and_their_wording_is_what_is_learned(store):
    seen = []

    class Hooks(agents.RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            seen.append(result)

        async def on_agent_end(self, context, agent, output):
            seen.append(output)

    def shout(data):
        return agents.run_config.ModelInputData(data.model_data.input, data.model_data.instructions.upper())

    config = agents.RunConfig(
        tracing_disabled=True, call_model_input_filter=shout, tool_error_formatter=lambda args: "Not yet."
    )
    shop = OpenAIShop(store)
    shop.options = {"hooks": Hooks(), "run_config": config}

    shop.run("Refund", refunding(1))

    step = runs(store)[0].trace.steps[0]
    assert seen == ["Not yet.", "ok", "refunded", "Done."]
    assert shop.instructions["Refund"].isupper()
    assert (step.result, step.failed) == ("Not yet.", True)
    assert config.call_model_input_filter is shout


def test_waiting_for_approval_is_no_failure_and_the_run_resumes(store):
    shop = OpenAIShop(store, judge=lambda result: result.final_output == "Done.", subject=OpenAIShop.customer)
    shop.agent.tools[1].needs_approval = True
    shop.scripts["Settle"] = [[("settle", 1)], "Done."]

    paused = shop.runner.run_sync(shop.agent, "Settle", context="ada", **shop.options)
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    shop.runner.run_sync(shop.agent, state, **shop.options)

    (record,) = runs(store)
    assert (record.trace.task, record.trace.subject, record.outcome) == ("Settle", "ada", "success")
    assert steps(record) == [("settle", False)]


@pytest.mark.parametrize("mode", ["sync", "streamed"])
def test_running_out_of_turns_is_a_failure(store, mode):
    shop = OpenAIShop(store)
    shop.options["max_turns"] = 2

    with pytest.raises(agents.MaxTurnsExceeded):
        shop.run("Refund", refunding(1), mode)

    assert runs(store)[0].trace.outcome == "failure"


def test_a_stream_that_is_cancelled_gives_no_verdict(store):
    shop = OpenAIShop(store, judge=lambda result: False)
    shop.scripts["Refund"] = refunding(1)

    async def stop_after_a_tool():
        result = shop.runner.run_streamed(shop.agent, "Refund", **shop.options)
        async for event in result.stream_events():
            if getattr(event, "name", "") == "tool_output":
                result.cancel()

    asyncio.run(stop_after_a_tool())

    assert [record.outcome for record in runs(store)] == [None]


def test_a_hinted_result_is_sent_once_when_the_server_keeps_the_conversation(store):
    store.learn(refund_run("r1"))
    shop = OpenAIShop(store, scopes=SCOPES)
    shop.options["auto_previous_response_id"] = True

    shop.run("Refund", refunding(1))

    sent = [[item["output"] for item in call.input if "output" in item] for call in shop.agent.model.calls]
    assert [len(outputs) for outputs in sent] == [0, 1, 1, 1]
    assert "`settle" in sent[1][0]


def test_a_handoff_stays_in_the_run_and_the_next_agent_gets_the_notes(store):
    store.learn(refund_run("r1"))
    shop = OpenAIShop(store, scopes=SCOPES)
    shop.agent = agents.Agent(name="desk", model=shop.agent.model, handoffs=[shop.agent])

    shop.run("Refund", [[("transfer_to_shop", 1)], *refunding(1)])

    assert "`settle" in shop.instructions["Refund"]
    assert [record.steps for record in runs(store)] == [3, 3]
