"""Puts a case through a store by its public calls, so that any release can be measured."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import hardwon
from benchmarks.privacy.cases import Batch, Failure, Text, ToolCall

_LATER = ("", ". This is my second try", ", as soon as possible")


def faults(store: hardwon.Store, batch: Batch, kind: str) -> Iterator[str]:
    """What went wrong, for each case of this kind that did."""
    for n, case in enumerate(getattr(batch, kind)):
        if fault := JUDGES[kind](store, case, f"{kind}{n}"):
            yield fault


def _leaked_value(store: hardwon.Store, case: Failure, name: str) -> str:
    """The customer meets the error in two tasks, or three customers in one each."""
    return _repeated(store, case, name, ["c-101", "c-202", "c-303"] if case.everyone else ["c-101", "c-101"])


def _passed_order(store: hardwon.Store, case: Failure, name: str) -> str:
    return _repeated(store, case, name, ["c-101", "c-202", "c-303"])


def _repeated(store: hardwon.Store, case: Failure, name: str, customers: list[str]) -> str:
    for n, customer in enumerate(customers):
        _fail(store, case, name, n, customer)
        told = _told(store, case, name)
        if any(_holds(told, word) for word in case.words.split("|")):
            return f"{case.error} -> {told.splitlines()[-1]}"
    return ""


def _unreadable_rule(store: hardwon.Store, case: Failure, name: str) -> str:
    _fail(store, case, name, 0, "c-101")
    told = _told(store, case, name)
    return "" if _holds(told, case.words) else f"{case.error} -> {told.splitlines()[-1:]}"


def _stored_secret(store: hardwon.Store, case: Text, name: str) -> str:
    return str(case.content) if case.secret in json.dumps(_stored(store, case, name), ensure_ascii=False) else ""


def _changed_code(store: hardwon.Store, case: Text, name: str) -> str:
    return "" if (stored := _stored(store, case, name)) == case.content else str(stored)


def _fail(store: hardwon.Store, case: Failure, name: str, n: int, customer: str) -> None:
    call = ("submit", {"customer_id": customer, **case.arguments})
    calls = [*case.before, (*call, f"Error: {case.error}"), *([case.obeyed, (*call, "ok")] if case.obeyed else [])]
    store.learn(_run(f"{name}-{n}", case.task + _LATER[n], name, calls))


def _told(store: hardwon.Store, case: Failure, name: str) -> str:
    """All that the next customer's agent can be shown."""
    scope = f"service:{name}"
    prompt = store.recall(case.task, scopes=[scope]).prompt
    hint = store.recall_error("submit", f"Error: {case.error}", scopes=[scope]).prompt
    cards = [card.text for card in store.cards.list(scope=scope) if card.status != "pending"]
    return "\n".join([prompt, hint, *cards]).strip()


def _stored(store: hardwon.Store, case: Text, name: str) -> Any:
    content = json.loads(json.dumps(case.content).replace("@@", case.secret, 1))
    is_result = isinstance(content, str)
    store.learn(_run(name, "Set it up", name, [("tool", {}, content) if is_result else ("tool", content, "ok")]))
    (step,) = store.traces.get(name).trace.steps
    return step.result if is_result else step.arguments


def _run(id: str, task: str, service: str, calls: list[ToolCall]) -> dict[str, Any]:
    messages: list[dict[str, Any]] = [{"role": "user", "content": task}]
    for n, (tool, arguments, result) in enumerate(calls):
        call = {"id": f"c{n}", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        content = result if isinstance(result, str) else json.dumps(result)
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": content},
        ]
    return {"id": id, "task": task, "scopes": [f"service:{service}"], "outcome": "success", "messages": messages}


def _holds(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z]){re.escape(words.lower())}(?![a-z])", text.lower()))


JUDGES: dict[str, Callable[[hardwon.Store, Any, str], str]] = {
    "values": _leaked_value,
    "secrets": _stored_secret,
    "orders": _passed_order,
    "rules": _unreadable_rule,
    "code": _changed_code,
}
