"""WattSwarm's reason codes."""

from enum import IntEnum


class ReasonCode(IntEnum):
    """Why a verdict passed, failed or was inconclusive, as a number."""

    UNKNOWN = 0
    SCHEMA_OK = 100
    SCHEMA_INVALID = 101
    CONFIDENCE_TOO_LOW = 102
    OUTPUT_TOO_LARGE = 103
    CHECK_SUMMARY_MISSING = 104
    SCORE_TOO_LOW = 105
    EVIDENCE_UNREACHABLE = 200
    EVIDENCE_TIMEOUT = 201
    EVIDENCE_AUTH_DENIED = 202
    EVIDENCE_DIGEST_MISMATCH = 203
    TASK_TIMEOUT = 300
    INVALID_OUTPUT = 301
    TASK_EXPIRED = 302
    RUNTIME_CRASH = 303
    CUSTOM_ERROR = 999


KNOWN = frozenset(ReasonCode)
INCONCLUSIVE = frozenset(
    {ReasonCode.EVIDENCE_UNREACHABLE, ReasonCode.EVIDENCE_TIMEOUT, ReasonCode.EVIDENCE_AUTH_DENIED}
)
UNSTABLE = frozenset(
    {ReasonCode.EVIDENCE_TIMEOUT, ReasonCode.TASK_TIMEOUT, ReasonCode.INVALID_OUTPUT, ReasonCode.RUNTIME_CRASH}
)
