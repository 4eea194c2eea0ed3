"""Trying a recall, without recording it. The form is posted, to keep a task's words out of URLs and logs."""

import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form
from fastapi.responses import Response
from pydantic import BaseModel, Field

from hardwon.budgets import ERROR_TOKENS, TASK_TOKENS
from hardwon.errors import InvalidInput
from hardwon.recall.model import Recall
from hardwon.server.dashboard.session import Reader
from hardwon.store import Store

router = APIRouter()

Subject = Literal["task", "error"]

_BUDGETS = {"task": TASK_TOKENS, "error": ERROR_TOKENS}


class Question(BaseModel):
    about: Subject = "task"
    text: str = ""
    scopes: str = ""
    tool: str = ""
    arguments: str = ""
    budget: int = Field(_BUDGETS["task"], ge=0, le=100_000)
    all_scopes: bool = False


@router.get("/recall")
def blank(visit: Reader, about: Subject = "task") -> Response:
    return visit.page("recall.html", asked=Question(about=about, budget=_BUDGETS[about]), recall=None, problem="")


@router.post("/recall")
def attempt(visit: Reader, asked: Annotated[Question, Form()]) -> Response:
    try:
        recall = _recall(visit.store, asked)
    except InvalidInput as error:
        return visit.page("recall.html", status_code=400, asked=asked, recall=None, problem=str(error))
    hits = sorted([*recall.worked, *recall.failed], key=lambda hit: -hit.score)
    return visit.page("recall.html", asked=asked, recall=recall, hits=hits, problem="")


def _recall(store: Store, asked: Question) -> Recall:
    scopes = [scope for scope in asked.scopes.split(",") if scope.strip()]
    if asked.about == "task":
        return store.recall(
            asked.text, scopes=scopes, budget_tokens=asked.budget, all_scopes=asked.all_scopes, record=False
        )
    arguments = _parse(asked.arguments)
    return store.recall_error(
        asked.tool.strip(), asked.text, arguments=arguments, scopes=scopes, budget_tokens=asked.budget, record=False
    )


def _parse(arguments: str) -> Any:
    try:
        return json.loads(arguments.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f'The arguments are not JSON ({error}). Write them like {{"order": 17}}.') from None
