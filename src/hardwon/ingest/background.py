"""Puts the end of a command that ran in the background on the step that started it.

Such a step first gets only a receipt. Its end comes later, in a notification or in the answer to a poll. Until then
the step has no result, so it neither worked nor failed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hardwon.ingest.failure import make_step
from hardwon.traces.model import Message, Step
from hardwon.traces.values import as_text, first

_RECEIPT = re.compile(
    r"Command (?:running in background with|was manually backgrounded by user with|.{0,100}moved to the background \()"
    r" ?ID: ([\w-]+)"
)
_OUTPUT_FILE = re.compile(r"Output is being written to: (\S+[^\s.])")
_POLLED = ("task_id", "bash_id", "shell_id")
_NOTIFICATIONS = ("<task-notification>", "<bash-notification>")
_EXIT_CODE = re.compile(r"exit code (-?\d{1,10})\)?\W*\Z")
_NUMBER = re.compile(r"-?\d{1,10}")
_LINE_NUMBER = re.compile(r"^ {0,9}\d{1,9}[\t→]", re.M)


@dataclass
class _Job:
    position: int
    output_file: str
    status: str = "running"
    exit_code: int | None = None
    summary: str = ""
    output: str = ""


def with_background_ends(steps: Sequence[Step], messages: Sequence[Message]) -> tuple[Step, ...]:
    jobs = dict(_jobs(steps))
    ended = list(steps)
    if jobs:
        for message in messages:
            _hear(message, jobs)
        for step in steps:
            _poll(step, jobs)
    for job in jobs.values():
        ended[job.position] = _ended(steps[job.position], job)
    return tuple(ended)


def _jobs(steps: Sequence[Step]) -> Iterator[tuple[str, _Job]]:
    for position, step in enumerate(steps):
        if receipt := _RECEIPT.match(step.result or ""):
            file = _OUTPUT_FILE.search(receipt.string)
            yield receipt[1], _Job(position, file[1] if file else "")


def _hear(message: Message, jobs: dict[str, _Job]) -> None:
    for tag in _NOTIFICATIONS if message.role == "system" else ():
        for notice in message.text.split(tag)[1:]:
            job = jobs.get(_element(notice, "task-id") or _element(notice, "shell-id"))
            if job and (status := _element(notice, "status")):
                job.status, job.summary = status, _element(notice, "summary")
                job.exit_code = int(code[1]) if (code := _EXIT_CODE.search(job.summary)) else None


def _poll(step: Step, jobs: dict[str, _Job]) -> None:
    """The agent asks a tool for the job's output, or reads the file that it goes to."""
    text = step.result or ""
    if job := jobs.get(as_text(first(step.arguments, *_POLLED))):
        head = re.split("<output>|<stdout>", text, maxsplit=1)[0]
        if (status := _element(head, "status")) not in ("", "running"):
            job.status = status
        if code := _NUMBER.fullmatch(_element(head, "exit_code")):
            job.exit_code = int(code[0])
        news = "\n".join(filter(None, (_element(text, tag) for tag in ("stdout", "stderr"))))
        job.output = _element(text, "output") or f"{job.output}\n{news}".strip()
    elif step.succeeded and not _RECEIPT.match(text):
        named = as_text(first(step.arguments, "file_path", "command"))
        for job in jobs.values():
            if job.output_file and job.output_file in named:
                job.output = _LINE_NUMBER.sub("", text) if named == job.output_file else text


def _ended(step: Step, job: _Job) -> Step:
    if job.status not in ("completed", "failed"):
        return replace(step, result=None, interrupted=job.status != "running")
    said = job.output or job.summary
    if job.exit_code is None:
        return replace(step, result=said, failed=job.status == "failed")
    result = {"output": said, "exit_code": job.exit_code}
    return make_step(step.tool, step.arguments, result, server=step.server, batch=step.batch)


def _element(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
