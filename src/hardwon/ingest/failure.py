"""Decides whether a tool call failed: by flags, then exit codes and HTTP statuses, then by what the result says."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hardwon.calls.shell import hides_failure
from hardwon.ingest.envelopes import Unwrapped, unwrap
from hardwon.ingest.error_wording import list_reports_error, record_reports_error, says_nothing, text_reports_error
from hardwon.ingest.refusals import is_interruption, unconfirmed
from hardwon.traces.model import Step, is_judged
from hardwon.traces.values import as_arguments, as_text, first

FailureDetector = Callable[[Step], bool | None]

_MCP_NAME = re.compile(r"mcp(?:__|--)(.{1,100}?)(?:__|--)(.+)")
# These exit with 1 to answer "no", and with 2 or more when they fail.
_ASKS_A_QUESTION = re.compile(r"(?:^|[|;&\n])\s{0,9}(?:git )?(?:[efzp]?grep|rg|test|\[\[?|cmp) [^|;&\n]{0,500}\Z")
_QUOTED = re.compile(r"""'[^']{0,500}'|"[^"]{0,500}\"""")
# Frameworks raise these to pause a run for a person, to hand it to another agent, or to cancel it.
_CONTROL_FLOW = re.compile(
    r"(?:[\w.]{1,100}\.)?(?:CancelledError|KeyboardInterrupt|GeneratorExit|GraphBubbleUp|GraphInterrupt|NodeInterrupt"
    r"|GraphDrained|ParentCommand|ApprovalRequired|CallDeferred)(?:[:(]|\Z)|[(\[]Interrupt\(value="
)


def make_step(
    tool: str,
    arguments: Any = None,
    result: Any = None,
    *,
    error: Any = None,
    failed: bool | None = None,
    interrupted: bool = False,
    server: str | None = None,
    batch: int | None = None,
    detect_failure: FailureDetector | None = None,
) -> Step:
    """A call with its raw result, which may be any value. `failed`, when given, outranks what the result says."""
    tool = as_text(tool)
    named = _MCP_NAME.fullmatch(tool)
    server = as_text(server) or (named[1] if named else None)
    step = Step(tool, as_arguments(arguments), failed=bool(failed), server=server, batch=batch)
    if isinstance(result, BaseException) and error is None:
        error = result
    if error is not None and (error != "" or result is None):
        result, failed = error, True
    if result is not None:
        inner = unwrap(result)
        # Only the harness can speak for a person. What has an exit code ran, and an MCP server flags its own errors.
        is_the_harness = inner.exit_code is None and (interrupted or (failed and server is None))
        # A command that exited with 0 only printed the words of a refusal.
        interrupted = interrupted or (failed is not False and inner.exit_code != 0 and is_interruption(inner.text))
        failed = _has_failed(inner, step.arguments) if failed is None else failed
        failed = failed or hides_failure(tool, step.arguments, inner.text)
        text = unconfirmed(inner.text) if interrupted and not is_the_harness else inner.text
        step = replace(step, result=text, exit_code=inner.exit_code, failed=failed)
    if interrupted or _was_control_flow(step, error):
        step = replace(step, failed=False, interrupted=True)
    step = overruled(step, detect_failure)
    # Such errors all read alike, whatever their causes, so nothing that followed one is a fix for the next.
    return replace(step, result="") if step.failed and step.result and says_nothing(step.result, tool) else step


def judged(step: Step) -> Step:
    """A step that was built by hand without a verdict gets the one that a reader would have given it.

    A refusal is one even if it was flagged as a failure, which is how harnesses flag theirs.
    """
    is_refused = step.failed and step.exit_code != 0 and is_interruption(as_text(step.result))
    if is_judged(step) and not is_refused:
        return step
    result = step.result if step.exit_code is None else {"exit_code": step.exit_code, "output": as_text(step.result)}
    made = make_step(
        step.tool, step.arguments, result, failed=is_refused or None, interrupted=step.interrupted, server=step.server
    )
    return replace(made, batch=step.batch)


def overruled(step: Step, detect_failure: FailureDetector | None) -> Step:
    """The step after the user's own detector has had its say."""
    verdict = detect_failure(step) if detect_failure else None
    if verdict is None:
        return step
    return replace(step, failed=bool(verdict), interrupted=step.interrupted and not verdict)


def is_control_flow(error: str) -> bool:
    """Whether an exception, given by its name or as it prints, steers the run and reports no fault."""
    return bool(_CONTROL_FLOW.match(error))


def _was_control_flow(step: Step, error: Any) -> bool:
    if isinstance(error, BaseException):
        return any(is_control_flow(kind.__name__) for kind in type(error).__mro__)
    return step.failed and step.exit_code is None and is_control_flow(step.result or "")


def _has_failed(result: Unwrapped, arguments: dict[str, Any]) -> bool:
    if result.exit_code is not None:
        return result.exit_code != 0 and not _answers_no(result, arguments)
    if result.flag or (result.http_status or 0) >= 400:
        return True
    # Many tools catch their own errors and return them as results, so a flag that says "fine" does not settle it.
    if result.record is not None:
        return record_reports_error(result.record)
    if result.items is not None:
        return list_reports_error(result.items)
    return result.http_status is None and text_reports_error(result.text)


def _answers_no(result: Unwrapped, arguments: dict[str, Any]) -> bool:
    if result.exit_code != 1 or result.text:
        return False
    command = first(arguments, "command", "cmd")
    line = as_text(command[-1] if isinstance(command, list) and command else command).strip()
    return bool(_ASKS_A_QUESTION.search(_QUOTED.sub("_", line[-2000:])))
