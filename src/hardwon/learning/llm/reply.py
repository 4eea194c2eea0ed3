"""What the model is asked to answer, and the reading of that answer."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from hardwon.errors import HardwonError

_Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Upper = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)


class BadReply(HardwonError):
    """The model answered, but not with a review. The message quotes none of the answer."""


class Assessment(BaseModel):
    reason: str
    correctness: Annotated[Literal["success", "failure", "unknown"], _Lower]
    complete: bool
    quality: int = Field(ge=1, le=5)


class Suggestion(BaseModel):
    action: Annotated[Literal["CREATE", "UPDATE", "UNCHANGED"], _Upper]
    card: int | None = None
    scope: str | None = None
    outcome: Annotated[Literal["success", "failure"] | None, _Lower] = None
    text: str | None = None
    steps: list[int] = []


class Reply(BaseModel):
    review: Assessment
    cards: list[Suggestion]


def read_reply(text: str, *, cut_off: bool) -> Reply:
    """Models wrap their JSON in fences and pleasantries, so it is taken from the first brace to the last."""
    if cut_off:
        raise BadReply("the model's reply was cut off at its token limit (learner_max_reply_tokens)")
    if not text.strip():
        raise BadReply("the model's reply was empty")
    if "{" not in text:
        raise BadReply("the model's reply held no JSON")
    try:
        return Reply.model_validate_json(text[text.index("{") : text.rfind("}") + 1])
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "json_invalid":
            raise BadReply("the model's reply was broken or cut-off JSON") from None
        place = ".".join(map(str, fault["loc"]))
        raise BadReply(f"the model's reply was not a review ({place}: {fault['msg']})") from None
