"""The keywords of `decide`, and the contract that a task is held to."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from hardwon.decisions import checks
from hardwon.decisions.governance.signing import parse_key
from hardwon.decisions.hashing import as_json, hash_of
from hardwon.decisions.output_models import model_in, schema_of
from hardwon.errors import InvalidInput

DEFAULT_POLICY = "vp.schema_only.v1"
_CENTURY_MS = 100 * 366 * 86_400_000

Duration = Annotated[int, Field(ge=0, le=_CENTURY_MS)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
JsonObject = Annotated[dict[str, JsonValue], AfterValidator(lambda value: as_json(value, "It"))]


class Options(BaseModel):
    """The keywords of `decide`, `begin` and `lookup`, with their defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    output_schema: JsonObject = Field(default_factory=dict)
    """JSON Schema of the output, or a pydantic model (in a command, `module:Model`)."""
    policy: checks.Name = DEFAULT_POLICY
    """The built-in check that each candidate must pass before the verifiers see it."""
    policy_version: checks.Name = "1"
    """Raise it after a deliberate change, so that earlier answers are no longer Exact hits."""
    policy_params: JsonObject = Field(default_factory=dict)
    """The policy's thresholds, such as `min_confidence`."""

    quorum: Annotated[Count, Field(ge=1)] | None = None
    """The verdicts needed to approve, or to reject. By default, a majority."""
    topk: Annotated[Count, Field(ge=1)] = 3
    """The most executor calls while exploring."""
    verifier_timeout_ms: Annotated[Duration, Field(ge=1)] | None = 30_000
    """After this, a verifier is inconclusive. With None, verifiers take turns in the caller's thread."""

    min_similarity: float = Field(default=0.6, ge=0, le=1)
    """The cosine similarity that a Similar hit needs."""
    reuse_max_attempts: Count = 1
    """How many different Exact answers to try, the newest first. 0 means never to reuse."""
    reuse_verify_time_ms: Duration = 20_000
    """From the task's start, by the store's clock. If a reuse is not approved by then, the task explores."""
    reuse_verify_cost_units: int = Field(default=200, ge=0)
    """Reuse is tried only while the verifiers' declared costs, 1 each by default, fit in this."""
    reuse_via_executor: bool = False
    """Sends an Exact hit to the executor, as WattSwarm does, and verifies what that returns."""
    max_wrong_reuse: float | None = Field(default=None, ge=0, le=0.5)
    """Lets Similar hits be reused, within this share of wrong answers."""
    ttl_ms: Annotated[Duration, Field(ge=1)] | None = None
    """How long the decision is offered. Reuse does not extend it."""
    blacklist_ttl_ms: Annotated[Duration, Field(ge=1)] | None = None
    """How long an answer that was rejected on reuse stays blacklisted. By default, until it is cleared."""
    share_across_subjects: bool = False
    """Finds and offers answers in the pool of the tasks that have no subject."""
    seed_inputs: bool = False
    """Gives hits their redacted `inputs`, as examples, unless those are another subject's or over 8,192 bytes."""

    authority_pubkey: Annotated[str, AfterValidator(parse_key)] | None = None
    """The key of whoever may say that the decision was good or bad. Without it, the task takes no feedback."""
    window_ms: Duration = 86_400_000
    """How long the authority has to give that feedback."""
    implicit_weight: float = Field(default=0.1, ge=0, le=1)
    """Scales the reward for a good settlement."""
    diminishing_w: Count = 10
    """WattSwarm's `W`. A verifier's rewards add up to at most `implicit_weight * W`, in 10,000s of units."""
    diminishing_k: Annotated[Count, Field(ge=1)] = 50
    """WattSwarm's `K`: after this many good settlements, a verifier has half of that total."""
    bad_penalty: Count = 3
    """WattSwarm's `P`: what BAD feedback costs each approver, in 10,000s of units."""

    lease_ms: Annotated[Duration, Field(ge=100)] = 30_000
    """How long a caller that has died holds its task id."""
    wait_ms: Duration = 600_000
    """How long a call waits for a live caller that holds the same task id."""

    def tuned(self, changes: Mapping[str, Any]) -> "Options":
        """With an advisory's changes. Policy parameters that it does not name stay as they are."""
        params = {**self.policy_params, **changes.get("policy_params", {})}
        return self.model_copy(update={**changes, "policy_params": params})


# Who has authority, who sees what, and which policy and schema apply, are the caller's alone.
_FIXED = {"output_schema", "policy", "policy_version", "authority_pubkey", "share_across_subjects", "seed_inputs"}
TUNABLE = frozenset(Options.model_fields) - _FIXED
_SINCE_FIRST_RELEASE = ("max_wrong_reuse", "blacklist_ttl_ms", "share_across_subjects", "seed_inputs")


def check_names(keywords: Mapping[str, Any]) -> None:
    if unknown := sorted(keywords.keys() - Options.model_fields.keys()):
        raise InvalidInput(f"There is no option {unknown[0]!r}. There are: {', '.join(Options.model_fields)}.")


def parse_options(keywords: Mapping[str, Any]) -> Options:
    """None for a schema or for parameters stands for the default, as it does in most Python signatures."""
    check_names(keywords)
    given = {k: v for k, v in keywords.items() if v is not None or k not in ("output_schema", "policy_params")}
    if model := model_in(keywords):
        given["output_schema"] = schema_of(model)
    with checks.validating("Bad option"):
        return Options(**given)


class Seat(BaseModel):
    """What a verifier declares about itself."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    version: checks.Name | None = None
    cost_units: int = Field(default=1, ge=0, le=10**12)
    required: bool = False


class Contract(BaseModel):
    """The options that a task began with, after tuning, and its verifiers."""

    model_config = ConfigDict(frozen=True)

    options: Options
    panel: dict[checks.Name, Seat]
    output_schema_digest: str
    policy_params_digest: str

    @model_serializer(mode="wrap")
    def _set_later_options_aside(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """The first release refuses a synced task with an option that it does not know, but skips an unknown field."""
        plain: dict[str, Any] = dump(self)
        later = {name: plain["options"].pop(name) for name in _SINCE_FIRST_RELEASE}
        chosen = {name: value for name, value in later.items() if value != Options.model_fields[name].default}
        return {**plain, "later_options": chosen} if chosen else plain

    @model_validator(mode="before")
    @classmethod
    def _take_later_options(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and all(isinstance(given.get(k), dict) for k in ("options", "later_options"))):
            return given
        known = {name: value for name, value in given["later_options"].items() if name in _SINCE_FIRST_RELEASE}
        return {**given, "options": {**given["options"], **known}}

    @classmethod
    def of(cls, options: Options, panel: dict[str, Seat]) -> "Contract":
        return cls(
            options=options,
            panel=panel,
            output_schema_digest=hash_of(options.output_schema),
            policy_params_digest=hash_of(options.policy_params),
        )

    @property
    def quorum(self) -> int:
        return self.options.quorum or len(self.panel) // 2 + 1

    @property
    def verify_cost_units(self) -> int:
        return sum(seat.cost_units for seat in self.panel.values())

    @property
    def required(self) -> list[str]:
        return [name for name, seat in self.panel.items() if seat.required]

    @property
    def reuse_allowance(self) -> int:
        """How many earlier answers the budgets of attempts, time and cost let a task try."""
        options, cost = self.options, self.verify_cost_units
        affordable = options.reuse_verify_cost_units // cost if cost else options.reuse_max_attempts
        return min(options.reuse_max_attempts, affordable) if options.reuse_verify_time_ms else 0

    @property
    def versions(self) -> dict[str, str]:
        return {name: seat.version for name, seat in self.panel.items() if seat.version is not None}

    @property
    def terms(self) -> str:
        """Equal for two tasks that ask the same of an answer. A verifier counts only if it declares a version."""
        policy = [self.options.policy, self.options.policy_version, self.policy_params_digest]
        return hash_of([self.output_schema_digest, policy, self.versions])[:32]

    def differences(self, other: "Contract") -> list[str]:
        """What sets our terms apart from the other's, in words."""
        ours, theirs = self.options, other.options
        differs = {
            "another output_schema": self.output_schema_digest != other.output_schema_digest,
            f"policy {ours.policy!r}": ours.policy != theirs.policy,
            f"policy_version {ours.policy_version!r}": ours.policy_version != theirs.policy_version,
            "other policy_params": self.policy_params_digest != other.policy_params_digest,
            f"the verifier versions {self.versions}, not {other.versions}": self.versions != other.versions,
        }
        return [words for words, found in differs.items() if found]
