import pytest
from pydantic_ai import ApprovalRequired, DeferredToolRequests, DeferredToolResults, ToolFailed, ToolReturn
from pydantic_ai.exceptions import UnexpectedModelBehavior

from tests.integrations.records import runs, steps
from tests.integrations.shops import REFUSAL, PydanticShop, refunding
from tests.support import refund_run

SCOPES = ["service:shop"]


def shop_with(store, body):
    class Shop(PydanticShop):
        def tools(self, refusal):
            def refund(order: int):
                return body()

            return [refund]

    return Shop(store, scopes=SCOPES)


def raising(error):
    def body():
        raise error

    return body


def test_a_terminal_failure_gets_the_hint_and_the_tools_exception_is_left_alone(store):
    store.learn(refund_run("r1"))
    error = ToolFailed(REFUSAL)
    shop = shop_with(store, raising(error))

    shop.run("Refund", [[("refund", 1)], [("refund", 1)], [("refund", 1)], "No."])

    assert all(result.startswith(REFUSAL) and result.count("`settle") == 1 for result in shop.results["Refund"])
    assert error.message == REFUSAL


@pytest.mark.parametrize("wrap", [dict, ToolReturn])
def test_a_failing_record_keeps_its_type_and_the_hint_goes_beside_it(store, wrap):
    store.learn(refund_run("r1"))
    shop = shop_with(store, lambda: wrap({"error": REFUSAL}))
    shop.scripts["Refund"] = [[("refund", 1)], "No."]

    result = shop.agent.run_sync("Refund")

    assert shop.results["Refund"] == [{"error": REFUSAL}]
    assert "`settle" in str(result.all_messages()[2].parts)


def test_the_retry_limit_holds_and_the_last_error_is_recorded(store):
    store.learn(refund_run("r1"))

    with pytest.raises(UnexpectedModelBehavior):
        PydanticShop(store, scopes=SCOPES).run("Refund", [[("refund", 1)]] * 2)

    assert [step.result for step in runs(store)[-1].trace.steps] == [REFUSAL] * 2


def test_arguments_that_do_not_validate_are_a_failed_step(store):
    PydanticShop(store).run("Settle", [[("settle", "first")], [("settle", 1)], "Done."])

    (record,) = runs(store)
    assert steps(record) == [("settle", True), ("settle", False)]
    assert record.trace.steps[0].result.startswith("order: Input should be a valid integer")


def test_waiting_for_approval_is_no_failure(store):
    answers = iter([raising(ApprovalRequired()), lambda: "refunded"])
    shop = shop_with(store, lambda: next(answers)())
    shop.scripts["Refund"] = [[("refund", 1)], "Done."]

    paused = shop.agent.run_sync("Refund", output_type=[str, DeferredToolRequests])
    approved = DeferredToolResults(approvals={"c0-0": True})
    shop.agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=approved)

    (record,) = runs(store)
    assert (record.trace.task, steps(record)) == ("Refund", [("refund", False)])


def test_earlier_turns_count_as_the_users_words(store):
    shop = PydanticShop(store)
    shop.scripts = {"I am Ada": ["Hello."], "Refund order 17": refunding(17)}

    shop.agent.run_sync("Refund order 17", message_history=shop.agent.run_sync("I am Ada").all_messages())

    trace = runs(store)[-1].trace
    assert trace.task == "Refund order 17"
    assert "I am Ada" in [message.text for message in trace.messages if message.role == "user"]
