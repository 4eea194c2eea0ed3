"""Commands that decide a task: in one go, or step by step."""

import inspect
import json
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import hardwon
from hardwon.cli.common import AsJson, print_json, print_table, say
from hardwon.cli.decision_arguments import (
    JSON_HELP,
    Keywords,
    Reason,
    Subject,
    TaskId,
    brief,
    json_argument,
    keywords,
    open_decisions,
    pair,
    resolve,
    say_fields,
)

if TYPE_CHECKING:
    from hardwon.decisions import Decision, SeedBundle

commands = typer.Typer()

TaskType = Annotated[str, typer.Argument(metavar="TASK_TYPE")]
Inputs = Annotated[str, typer.Argument(metavar="INPUTS", help=JSON_HELP)]
Output = Annotated[str, typer.Argument(metavar="OUTPUT", help=JSON_HELP)]
NewTaskId = Annotated[str | None, typer.Option("--task-id", "--task_id", help="A repeated id gives one decision.")]
Versions = Annotated[
    list[str] | None, typer.Option("--verifier-version", metavar="NAME=VERSION", help="Part of the policy.")
]
Costs = Annotated[list[str] | None, typer.Option("--verifier-cost", metavar="NAME=UNITS", help="Of one call.")]
Required = Annotated[
    list[str] | None, typer.Option("--verifier-required", metavar="NAME", help="No quorum without its pass.")
]


@commands.command()
def decide(
    ctx: typer.Context,
    task_type: TaskType,
    inputs: Inputs,
    executor: Annotated[str, typer.Option(help="A runtime's URL, or module:function.")],
    verifier: Annotated[
        list[str], typer.Option(metavar="NAME=WHAT", help="A URL, module:function or `policy`. May be repeated.")
    ],
    task_id: NewTaskId = None,
    subject: Subject = None,
    versions: Versions = None,
    costs: Costs = None,
    required: Required = None,
    profile: Annotated[str, typer.Option(help="The profile that an HTTP executor runs.")] = "default",
    options: Keywords = None,
    as_json: AsJson = False,
) -> None:
    """Reuse an earlier answer or run the executor, and finalise at a quorum of the verifiers."""
    question, chosen = json_argument(inputs, "INPUTS"), keywords(options)
    named = dict(pair(text, "--verifier NAME=WHAT") for text in verifier)
    if len(named) < len(verifier):
        raise hardwon.InvalidInput("Two verifiers have the same name, so one would not be asked. Rename one.")
    with ExitStack() as stack:
        seats = _seats([*named], versions, costs, required)
        panel = {name: _load(stack, named[name], **seat) for name, seat in seats.items()}
        run = _load(stack, executor, profile=profile)
        decisions = stack.enter_context(open_decisions(ctx, create=True))
        decision = decisions.decide(
            task_type, question, executor=run, verifiers=panel, task_id=task_id, subject=subject, **chosen
        )
    print_json(decision) if as_json else say_decision(decision)


@commands.command()
def lookup(
    ctx: typer.Context,
    task_type: TaskType,
    inputs: Inputs,
    subject: Subject = None,
    versions: Versions = None,
    options: Keywords = None,
    as_json: AsJson = False,
) -> None:
    """Show the seed bundle for these inputs: earlier answers, and the blacklist."""
    question, panel = json_argument(inputs, "INPUTS"), _seats(None, versions, None, None)
    with open_decisions(ctx) as decisions:
        bundle = decisions.lookup(task_type, question, subject=subject, verifiers=panel, **keywords(options))
    print_json(bundle) if as_json else _say_bundle(bundle)


@commands.command()
def begin(
    ctx: typer.Context,
    task_type: TaskType,
    inputs: Inputs,
    verifier: Annotated[list[str], typer.Option(metavar="NAME", help="Who will judge. May be repeated.")],
    task_id: NewTaskId = None,
    subject: Subject = None,
    versions: Versions = None,
    costs: Costs = None,
    required: Required = None,
    options: Keywords = None,
    as_json: AsJson = False,
) -> None:
    """Look up and open a task for your own loop; `verdict` and `finalize` follow."""
    question, chosen = json_argument(inputs, "INPUTS"), keywords(options)
    panel = _seats(verifier, versions, costs, required)
    with open_decisions(ctx, create=True) as decisions:
        task = decisions.begin(task_type, question, verifiers=panel, task_id=task_id, subject=subject, **chosen)
    if as_json:
        print_json(task)
    elif task.decision:
        say_decision(task.decision)
    else:
        say(f"Task {task.task_id} is open at stage {task.stage}, with a quorum of {task.quorum_threshold}.")
        _say_bundle(task.seed_bundle)


@commands.command()
def verdict(
    ctx: typer.Context,
    task_id: TaskId,
    output: Output,
    status: Annotated[
        Literal["passed", "failed", "inconclusive"], typer.Argument(metavar="passed|failed|inconclusive")
    ],
    verifier: Annotated[str, typer.Option(help="Whose verdict it is.")],
    reason: Reason = "",
    score: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    code: Annotated[list[int] | None, typer.Option(help="A reason code. May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Record one verifier's verdict on an output of an open task."""
    from hardwon.decisions import Verdict

    passed = None if status == "inconclusive" else status == "passed"
    given = Verdict(passed, reason=reason, score=score, reason_codes=tuple(code or ()))
    with open_decisions(ctx) as decisions:
        tally = decisions.record_verdict(task_id, json_argument(output, "OUTPUT"), verifier=verifier, verdict=given)
    said = f"{tally.approvals} for, {tally.rejects} against, at a quorum of {tally.quorum_threshold}"
    print_json(tally) if as_json else say(f"The output is {tally.outcome}: {said}.")


@commands.command()
def finalize(
    ctx: typer.Context,
    task_id: TaskId,
    output: Output,
    evidence: Annotated[str, typer.Option(help=f"A list of references with `uri` and `digest`: {JSON_HELP}")] = "[]",
    as_json: AsJson = False,
) -> None:
    """Make an output that a quorum has approved the task's decision."""
    from hardwon.decisions import Candidate

    candidate = Candidate(json_argument(output, "OUTPUT"), evidence_refs=json_argument(evidence, "--evidence"))
    with open_decisions(ctx) as decisions:
        decision = decisions.finalize(task_id, candidate)
    print_json(decision) if as_json else say_decision(decision)


@commands.command()
def abandon(ctx: typer.Context, task_id: TaskId, reason: Reason = "", as_json: AsJson = False) -> None:
    """End an open task without a decision."""
    with open_decisions(ctx) as decisions:
        decisions.abandon(task_id, reason=reason)
        print_json(decisions.task(task_id)) if as_json else say(f"Abandoned {task_id}.")


@commands.command()
def runtime(url: str, as_json: AsJson = False) -> None:
    """Check an HTTP runtime's health, and show its capabilities."""
    from hardwon.decisions import HttpRuntime

    with HttpRuntime(url) as remote:
        remote.health()
        able = remote.capabilities()
    lists = {"task types": ", ".join(able.task_types), "profiles": ", ".join(able.profiles)}
    print_json(able) if as_json else say_fields({"healthy": f"{able.provider_family}/{able.model_id}", **lists})


def say_decision(decision: "Decision") -> None:
    from pydantic_core import to_jsonable_python

    votes = decision.quorum_result
    say_fields(
        {
            "task": decision.task_id,
            "status": decision.status + (" (the output held a secret, so it is not reused)" if decision.secret else ""),
            "reused from": f"{decision.reused_from}, a Similar hit"
            if decision.reused_similar
            else decision.reused_from,
            "votes": f"{votes.get('approvals')} for, {votes.get('rejects')} against",
            "output": json.dumps(decision.output, ensure_ascii=False, default=to_jsonable_python),
        }
    )


def _say_bundle(bundle: "SeedBundle | None") -> None:
    hits = bundle.hits if bundle else []
    rows = [(h.hit_type, f"{h.confidence_hint:.2f}", h.decision_ref.task_id, brief(h.reuse_payload)) for h in hits]
    print_table(("hit", "hint", "task", "output"), rows, empty="No earlier decision matches.")
    for hit in hits:
        for said in filter(None, (hit.note, hit.inputs is not None and f"Decided for {brief(hit.inputs, 1000)}")):
            say(f"{hit.decision_ref.task_id}: {said}")
    for barred in bundle.constraints.must_avoid_blacklist_candidate_hashes if bundle else []:
        say(f"Blacklisted: {barred}")


def _seats(
    names: list[str] | None, versions: list[str] | None, costs: list[str] | None, required: list[str] | None
) -> dict[str, dict[str, Any]]:
    seats: dict[str, dict[str, Any]] = {name: {} for name in names or []}
    declared: list[tuple[str, str, Any]] = [("required", name, True) for name in required or []]
    for field, pairs in (("version", versions), ("cost_units", costs)):
        declared += [(field, *pair(text, "NAME=VALUE")) for text in pairs or []]
    for field, name, value in declared:
        if names is not None and name not in seats:
            raise hardwon.InvalidInput(f"No --verifier is named {name!r}.")
        seats.setdefault(name, {})[field] = value
    return seats


def _load(stack: ExitStack, what: str, *, profile: str = "default", **declared: Any) -> Any:
    from hardwon.decisions import HttpRuntime, PolicyVerifier, Verifier

    if what == "policy":
        return PolicyVerifier(**declared)
    if "://" in what:
        return stack.enter_context(HttpRuntime(what, profile=profile, **declared))
    function = resolve(what, "neither a URL nor a module:function that loads")
    if inspect.ismodule(function):
        raise hardwon.InvalidInput(f"{what!r} is a module. Name its function, as in {what}:FUNCTION.")
    own = {field: getattr(function, field) for field in ("version", "cost_units") if hasattr(function, field)}
    own["required"] = getattr(function, "required", None) is True
    return Verifier(function, **{**own, **declared}) if declared else function
