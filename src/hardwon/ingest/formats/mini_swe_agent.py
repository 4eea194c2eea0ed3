"""mini-swe-agent's trajectories, whose commands are tool calls or fenced blocks in the model's text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hardwon.ingest import dialects
from hardwon.ingest.conversation import Conversation, text_of
from hardwon.ingest.formats import coding
from hardwon.ingest.unknown import refuse_calls_in_text
from hardwon.traces.model import Message, Trace
from hardwon.traces.values import as_dict, as_text, dicts_in

_FENCES = (("```mswea_bash_command", "\n```"), ("<mswea_bash_command>", "</mswea_bash_command>"), ("```bash", "\n```"))
_TEMPLATES = (
    ("Please solve this issue: ", "\n\nYou can execute bash commands"),
    ("Consider the following PR description:", "</pr_description>"),
)
_RETURN_CODE = re.compile(r"(?:<exception>.{0,5000}?</exception>\s*)?<returncode>", re.S)
_BENCHMARK_TASK = re.compile(r"([\w.-]+)__([\w.-]+)-\d+")
_GAVE_UP = ("LimitsExceeded", "TimeExceeded", "RepeatedFormatError")


def recognises(record: dict[str, Any]) -> bool:
    return str(record.get("trajectory_format")).startswith("mini-swe-agent")


def read(record: dict[str, Any]) -> list[Trace]:
    info = as_dict(record.get("info"))
    transcript = coding.Transcript()
    transcript.note(_repository(record), None)
    for message in dicts_in(record.get("messages")):
        _read_message(message, transcript.run)
    trace = transcript.trace() or Trace("")
    trace = with_fenced_commands(trace) or replace(trace, task=_task(trace.task))
    if not trace.steps:
        refuse_calls_in_text(trace.messages)
    return [replace(trace, outcome="failure" if info.get("exit_status") in _GAVE_UP else None)]


def with_fenced_commands(trace: Trace) -> Trace | None:
    """A run of messages alone, read again with its commands as steps. None if it is not this agent's."""
    if trace.steps or not any(said.role == "user" and _RETURN_CODE.match(said.text) for said in trace.messages):
        return None
    read = _with_steps(trace.messages)
    return replace(trace, task=_task(trace.task), steps=read.steps, messages=read.messages) if read.steps else None


def _repository(record: dict[str, Any]) -> Any:
    """Every task of a benchmark runs in a folder of the same name."""
    task = _BENCHMARK_TASK.fullmatch(as_text(record.get("instance_id"))[:200])
    environment = as_dict(as_dict(as_dict(record.get("info")).get("config")).get("environment"))
    return f"/{task[2]}" if task else environment.get("cwd")


def _read_message(message: dict[str, Any], run: Conversation) -> None:
    extra = as_dict(message.get("extra"))
    id = message.get("tool_call_id") or message.get("call_id")
    if id and "returncode" in extra:
        output = "\n".join(as_text(extra.get(name)) for name in ("raw_output", "exception_info"))
        skipped = extra.get("exception_info") == "action was not executed"
        run.answer(id, {"returncode": extra["returncode"], "output": output}, interrupted=skipped)
    elif message.get("role") == "user":
        run.say("system" if extra.get("interrupt_type") == "FormatError" else "user", text_of(message.get("content")))
    elif message.get("role") != "exit":
        for item in dicts_in(message.get("output")) if message.get("object") == "response" else [message]:
            dialects.read_message(item, run)


def _with_steps(messages: Sequence[Message]) -> Trace:
    run, waiting = Conversation(), False
    for number, message in enumerate(messages, 1):
        if message.role == "user" and waiting:
            _read_result(message.text, run, is_last=number == len(messages))
        else:
            run.say(message.role, message.text)
        command = _command(message.text) if message.role == "assistant" else None
        if waiting := command is not None:
            run.next_turn()
            run.call("", "bash", {"command": command})
    return run.trace()


def _read_result(text: str, run: Conversation, *, is_last: bool) -> None:
    """Without a return code, the text is the submitted work, or a notice that the command did not run to its end."""
    if found := _RETURN_CODE.match(text):
        run.answer("", text[found.end() - len("<returncode>") :])
    elif "timed out and has been killed" in text:
        run.answer("", "The command timed out.", failed=True)
    else:
        run.answer("", text, failed=False, interrupted=not is_last)


def _command(text: str) -> str | None:
    """A reply with several blocks is sent back to the model, and none of them runs."""
    opening, closing = next((fence for fence in _FENCES if fence[0] in text), _FENCES[0])
    command, closed, _ = text.partition(opening)[2].partition(closing)
    return command.strip() if closed and text.count(opening) == 1 else None


def _task(prompt: str) -> str:
    for opening, closing in _TEMPLATES:
        if opening in prompt[:100]:
            return prompt.partition(opening)[2].partition(closing)[0].strip()
    return prompt
