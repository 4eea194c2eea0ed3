"""The built-in verifier policies. Every candidate must meet its task's policy, whatever the verifiers say."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

import jsonschema_rs

from hardwon.decisions.codes import ReasonCode
from hardwon.decisions.deciding.quorum import Verdict
from hardwon.decisions.hashing import compact, hash_of
from hardwon.decisions.options import Options
from hardwon.errors import InvalidInput

SCHEMA_ONLY, THRESHOLDS, CROSSCHECK = "vp.schema_only.v1", "vp.schema_thresholds.v1", "vp.crosscheck.v1"


class BuiltIn(NamedTuple):
    hash: str
    """As WattSwarm's runtimes know it: they refuse any other."""
    params: tuple[str, ...]
    pass_score: float
    fail_score: float


BUILT_IN = {
    SCHEMA_ONLY: BuiltIn("a52d250d216f425973eb5a13c392d4dbc172357181b683e86caa4a5c64db94a7", (), 1.0, 0.0),
    THRESHOLDS: BuiltIn(
        "052312b5f56ed81a7c6f693d5d24fde5dc42825ecc61c6f77bccf07c444c4edf", ("min_confidence", "max_len"), 1.0, 0.2
    ),
    CROSSCHECK: BuiltIn(
        "236ef6d386d272715034acda035ae212c85a87dd6a09958e781c5d0b6880846d",
        ("min_confidence", "max_len", "min_score"),
        0.9,
        0.3,
    ),
}


def binding(options: Options) -> dict[str, Any]:
    """The PolicyBinding of the wire."""
    known = BUILT_IN.get(options.policy)
    return {
        "policy_id": options.policy,
        "policy_version": options.policy_version,
        "policy_hash": known.hash if known else hash_of([options.policy, options.policy_version]),
        "policy_params": options.policy_params,
    }


def validate(options: Options) -> None:
    """Refuses a mistyped policy or parameter, which would otherwise check less than its author thinks."""
    known = BUILT_IN.get(options.policy)
    if known is None and options.policy.startswith("vp."):
        raise InvalidInput(f"There is no policy {options.policy!r}. The built-in ones are {', '.join(BUILT_IN)}.")
    for name, value in options.policy_params.items():
        if known and not (name in known.params and _is_number(value)):
            takes = f"numbers for {', '.join(known.params)}" if known.params else "no parameters"
            raise InvalidInput(f"Bad policy parameter {name!r}: {options.policy} takes {takes}.")
    _validator(compact(options.output_schema))


def check(options: Options, output: Any) -> Verdict:
    """A policy of the user's own is held to the schema here; the rest of it is its verifiers' business."""
    known = BUILT_IN.get(options.policy, BUILT_IN[SCHEMA_ONLY])
    if faults := dict(_faults(options, output)):
        return Verdict(False, reason="; ".join(faults.values()), score=known.fail_score, reason_codes=tuple(faults))
    return held_to_min_score(options, Verdict(True, score=known.pass_score))


def held_to_min_score(options: Options, verdict: Verdict) -> Verdict:
    params: dict[str, Any] = options.policy_params if options.policy == CROSSCHECK else {}
    if verdict.passed and verdict.score is not None and verdict.score < params.get("min_score", 0):
        reason = f"the score {verdict.score} is below min_score {params['min_score']}"
        return replace(verdict, passed=False, reason=reason, reason_codes=(ReasonCode.SCORE_TOO_LOW,))
    return verdict


def _faults(options: Options, output: Any) -> Iterator[tuple[int, str]]:
    if error := next(_validator(compact(options.output_schema)).iter_errors(output), None):
        place = ".".join(map(str, ["output", *error.instance_path]))
        yield ReasonCode.SCHEMA_INVALID, f"{place}: {error.message}"
    if options.policy not in (THRESHOLDS, CROSSCHECK):
        return
    params: dict[str, Any] = options.policy_params
    fields = output if isinstance(output, dict) else {}
    confidence = fields["confidence"] if _is_number(fields.get("confidence")) else 0
    if "min_confidence" in params and confidence < params["min_confidence"]:
        yield ReasonCode.CONFIDENCE_TOO_LOW, f"confidence {confidence} is below {params['min_confidence']}"
    if "max_len" in params and len(compact(output)) > params["max_len"]:
        yield ReasonCode.OUTPUT_TOO_LARGE, f"the output is longer than {params['max_len']} bytes"
    summary = fields.get("check_summary")
    if options.policy == CROSSCHECK and not (isinstance(summary, str) and summary.strip()):
        yield ReasonCode.CHECK_SUMMARY_MISSING, "the output has no check_summary"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _fetch_nothing(uri: str) -> NoReturn:
    raise InvalidInput("hardwon fetches no $ref; put the definition under $defs")


@lru_cache(maxsize=256)
def _validator(schema: bytes) -> jsonschema_rs.Validator:
    try:
        # The mask keeps the output, which may hold a secret, out of messages.
        return jsonschema_rs.validator_for(schema.decode(), retriever=_fetch_nothing, mask="the value")
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise InvalidInput(f"Bad output_schema: {str(error).splitlines()[0]}") from None
