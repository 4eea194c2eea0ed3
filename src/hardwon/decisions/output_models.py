"""A pydantic model as `output_schema`. The store keeps JSON, and the caller's own code gets instances."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, PydanticUserError, ValidationError

from hardwon.decisions.exceptions import CandidateRefused
from hardwon.decisions.hashing import compact
from hardwon.errors import InvalidInput
from hardwon.settings import explain

OutputModel = type[BaseModel] | None


def model_in(keywords: Mapping[str, Any]) -> OutputModel:
    schema = keywords.get("output_schema")
    return schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    try:
        return model.model_json_schema()
    except PydanticUserError as error:
        raise InvalidInput(f"Bad output_schema: {model.__name__} has no JSON Schema. {error.message}") from None


def typed(model: OutputModel, output: Any) -> Any:
    """Also runs the model's own validators, which its JSON Schema cannot express."""
    if model is None:
        return output
    try:
        return model.model_validate_json(compact(output, sort_keys=False))
    except ValidationError as error:
        faults = explain(error).removeprefix(": ")
        raise CandidateRefused(f"The answer is no valid {model.__name__}: {faults}.") from None
