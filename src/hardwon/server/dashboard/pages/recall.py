"""Trying a recall, without recording it. The form is posted, to keep a task's words out of URLs and logs."""

import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form
from fastapi.responses import Response
from pydantic import BaseModel

from hardwon.budgets import ERROR_TOKENS, TASK_TOKENS
from hardwon.errors import InvalidInput
from hardwon.recall.model import Hit, Recall
from hardwon.server.dashboard.filters import scope_field
from hardwon.server.dashboard.review import cards_named
from hardwon.server.dashboard.session import Reader, Visit
from hardwon.store import Store, in_mode

router = APIRouter()

Subject = Literal["task", "error", "call"]

_BUDGETS = {"task": TASK_TOKENS, "error": ERROR_TOKENS}
_MOST_TOKENS = 100_000


class Question(BaseModel):
    about: Subject = "task"
    text: str = ""
    scopes: str = ""
    tool: str = ""
    arguments: str = ""
    budget: str = ""
    all_scopes: bool = False


@router.get("/recall")
def blank(visit: Reader, about: Subject = "task") -> Response:
    asked = Question(about=about, budget=str(_BUDGETS.get(about, "")))
    return visit.page("recall.html", asked=asked, recall=None, problem="")


@router.post("/recall")
def attempt(visit: Reader, asked: Annotated[Question, Form()]) -> Response:
    try:
        scopes = _scopes(visit, asked.scopes)
        recall = _recall(visit.store, asked, scopes)
    except InvalidInput as error:
        return visit.page("recall.html", status_code=400, asked=asked, recall=None, problem=str(error))
    is_held = visit.store.settings.mode == "approve"
    unasked = _hits(_recall(in_mode(visit.store, "serve"), asked, scopes)) if is_held else []
    waiting = [
        c for c in cards_named(visit.context, [hit.card.id for hit in unasked]).values() if c.status == "pending"
    ]
    return visit.page("recall.html", asked=asked, recall=recall, hits=_hits(recall), waiting=waiting, problem="")


def _recall(store: Store, asked: Question, scopes: list[str]) -> Recall:
    tool = asked.tool.strip()
    if asked.about == "call":
        return store.check(tool, _parse(asked.arguments), scopes=scopes, task=asked.text, record=False)
    budget = _budget(asked.budget or str(_BUDGETS[asked.about]))
    if asked.about == "task":
        return store.recall(asked.text, scopes=scopes, budget_tokens=budget, all_scopes=asked.all_scopes, record=False)
    arguments = _parse(asked.arguments)
    return store.recall_error(tool, asked.text, arguments=arguments, scopes=scopes, budget_tokens=budget, record=False)


def _hits(recall: Recall) -> list[Hit]:
    return sorted([*recall.worked, *recall.failed], key=lambda hit: -hit.score)


def _scopes(visit: Visit, typed: str) -> list[str]:
    fields = [scope_field(visit, scope) for scope in typed.split(",")[:20] if scope.strip()]
    if problems := [field.problem for field in fields if field.problem]:
        raise InvalidInput(problems[0])
    return [field.typed for field in fields]


def _budget(typed: str) -> int:
    if not (typed.isdecimal() and len(typed) < 10 and int(typed) <= _MOST_TOKENS):
        raise InvalidInput(f"The budget is a whole number of tokens, up to {_MOST_TOKENS:,}.")
    return int(typed)


def _parse(arguments: str) -> Any:
    try:
        return json.loads(arguments.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f'The arguments are not JSON ({error}). Write them like {{"order": 17}}.') from None
