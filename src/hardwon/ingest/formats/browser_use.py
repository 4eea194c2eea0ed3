"""browser-use's history files, as `AgentHistoryList.save_to_file` writes them.

An item holds the page as it was before its actions, so an action's result is completed from the next item.
"""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import Conversation
from hardwon.ingest.fields import moment, with_fields
from hardwon.traces.model import Outcome, Trace
from hardwon.traces.values import as_dict, as_text, dicts_in, first

Item = dict[str, Any]

# These stand in the place of the result of a queued action that was dropped, or of one that found no element.
_DROPPED = re.compile(r"(?:Something new appeared|Element index changed) after action")
_MISSED = re.compile(r"Element (?:with )?index \d+ (?:not available|does not exist)")


def recognises(record: dict[str, Any]) -> bool:
    items = record.get("history")
    return isinstance(items, list) and bool(items) and {"model_output", "result"} <= as_dict(items[0]).keys()


def read(record: dict[str, Any]) -> list[Trace]:
    items = dicts_in(record["history"])
    if len(items) != len(record["history"]):
        raise InvalidInput("the record's 'history' is not a list of objects")
    run = Conversation()
    run.say("user", _task(items))
    for item, following in pairwise([*items, {}]):
        _read_item(item, following, run)
    started_at = moment(as_dict(items[0].get("metadata")).get("step_start_time"))
    trace = with_fields(run.trace(started_at=started_at), record)
    return [replace(trace, outcome=trace.outcome or _outcome(items[-1]))]


def _task(items: list[Item]) -> str:
    """Older files do not hold the request. The agent's first notes are the nearest thing to it."""
    requests = (_between(item, "<user_request>", "</user_request>") for item in items)
    notes = (_notes(item, "memory", "next_goal") for item in items)
    return next(filter(None, requests), "") or next(filter(None, notes), "")


def _read_item(item: Item, following: Item, run: Conversation) -> None:
    """Only the actions that have a result ran: the queue is dropped at an error, and when the page changes."""
    run.say("assistant", _notes(item, "evaluation_previous_goal", "next_goal"))
    results = [result for result in dicts_in(item.get("result")) if not _DROPPED.match(_said(result))]
    elements = as_dict(item.get("state")).get("interacted_element")
    ran = list(zip(dicts_in(as_dict(item.get("model_output")).get("action")), results, strict=False))
    for n, (action, result) in enumerate(ran):
        name = next((name for name, arguments in action.items() if arguments is not None), None)
        if name == "done":
            run.say("assistant", _said(result))
        elif name:
            failed = bool(result.get("error") or _MISSED.match(_said(result)))
            element = as_dict(elements[n]) if isinstance(elements, list) and n < len(elements) else {}
            page = _page(following) if n == len(ran) - 1 and not failed else ""
            run.next_turn()
            run.call(None, name, action[name])
            run.answer(None, "\n".join(filter(None, (_said(result), _element(element), page))), failed=failed)


def _said(result: Item) -> str:
    return as_text(result.get("error") or result.get("extracted_content") or result.get("long_term_memory"))


def _notes(item: Item, *names: str) -> str:
    output = as_dict(item.get("model_output"))
    notes = as_dict(output.get("current_state")) or output
    return " ".join(as_text(notes[name]) for name in names if notes.get(name))


def _element(element: Item) -> str:
    label = element.get("ax_name") or first(as_dict(element.get("attributes")), "aria-label", "placeholder", "title")
    tag = as_text(first(element, "node_name", "tag_name")).lower()
    return f'Element: {tag} "{" ".join(as_text(label).split())}"' if label else ""


def _page(item: Item) -> str:
    state = as_dict(item.get("state"))
    if not state.get("url"):
        return ""
    content = _between(item, "Interactive elements", "</browser_state>").partition("\n")[2]
    return f"URL: {as_text(state['url'])}\nTitle: {as_text(state.get('title'))}\n{content}".strip()


def _between(item: Item, opening: str, closing: str) -> str:
    return as_text(item.get("state_message")).partition(opening)[2].partition(closing)[0].strip()


def _outcome(last: Item) -> Outcome | None:
    """The judge's verdict. Of the agent's own word only a failure is taken, and the rest is left to the critic."""
    result = (dicts_in(last.get("result")) or [{}])[-1]
    verdict = as_dict(result.get("judgement")).get("verdict")
    if verdict is None:
        return "failure" if result.get("success") is False else None
    return "success" if verdict else "failure"
