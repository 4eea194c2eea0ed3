"""Puts the end of a command that ran in the background on the step that started it.

Such a step first gets only a receipt. Its end comes later, in a notification or in the answer to a poll. Until then
the step has no result, so it neither worked nor failed.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hardwon.ingest.failure import make_step
from hardwon.traces.model import Message, Step
from hardwon.traces.values import as_text, first

_RECEIPT = re.compile(
    r"(?:Command (?:running in background with|was manually backgrounded by user with|.{0,100}the background \()"
    r" ?ID:|Process running with session ID) ([\w-]+)"
)
_OUTPUT_FILE = re.compile(r"Output is being written to: (\S+[^\s.])")
_POLLED = ("task_id", "bash_id", "shell_id", "session_id")
_NOTIFICATIONS = ("<task-notification>", "<bash-notification>")
_EXIT_CODE = re.compile(r"exit code (-?\d{1,10})\)?\W*\Z")
_FILES_LAST_LINE = re.compile(r"\[exited with code (-?\d{1,10})\]\Z")
_NUMBER = re.compile(r"-?\d{1,10}")
_LINE_NUMBER = re.compile(r"^ {0,9}\d{1,9}(?:[\t→]|\Z)", re.M)


@dataclass
class _Job:
    position: int
    output_file: str
    output: str
    status: str = "running"
    exit_code: int | None = None
    summary: str = ""


def notice(job: str, status: str, *, summary: str = "", exit_code: object = "", output: str = "") -> str:
    """A system message that tells of a job's end, for a log that has this as data."""
    parts = {"task-id": job, "status": status, "summary": summary, "exit_code": exit_code, "output": output}
    return _NOTIFICATIONS[0] + "".join(f"<{tag}>{value}</{tag}>" for tag, value in parts.items() if value != "")


def with_background_ends(steps: Sequence[Step], messages: Sequence[Message]) -> tuple[Step, ...]:
    jobs: dict[str, _Job] = {}
    ended = list(steps)
    for position, step in enumerate(steps):
        if job := jobs.get(as_text(first(step.arguments, *_POLLED))):
            _poll(step, job)
            if step.exit_code is not None:  # it is the job's
                ended[position] = replace(step, failed=False, exit_code=None)
        elif receipt := _RECEIPT.match(step.result or ""):
            file = _OUTPUT_FILE.search(receipt.string)
            jobs[receipt[1]] = _Job(position, file[1] if file else "", receipt.string.partition("\n")[2])
        elif jobs and step.succeeded:
            _read_output_file(step, jobs.values())
    for message in messages if jobs else ():
        _hear(message, jobs)
    for job in jobs.values():
        ended[job.position] = _ended(steps[job.position], job)
    return tuple(ended)


def _hear(message: Message, jobs: dict[str, _Job]) -> None:
    for tag in _NOTIFICATIONS if message.role == "system" else ():
        for said in message.text.split(tag)[1:]:
            if job := jobs.get(_element(said, "task-id") or _element(said, "shell-id")):
                _note_report(said, job)


def _poll(step: Step, job: _Job) -> None:
    text = step.result or ""
    if step.exit_code is None and not _RECEIPT.match(text):
        _note_report(text, job)
        return
    job.output += "\n" + (text.partition("\n")[2] if step.exit_code is None else text)
    if step.exit_code is not None:
        job.status, job.exit_code = "completed", step.exit_code


def _note_report(report: str, job: _Job) -> None:
    """`output` is all so far, while `stdout` and `stderr` are what is new."""
    head = re.split("<output>|<stdout>|<stderr>", report, maxsplit=1)[0]
    job.status, job.summary = _element(head, "status") or job.status, _element(head, "summary") or job.summary
    if code := _NUMBER.findall(_element(head, "exit_code")) or _EXIT_CODE.findall(job.summary):
        job.exit_code = int(code[0])
    news = (_element(report, "stdout"), _element(report, "stderr"))
    job.output = _element(report, "output") or "\n".join(filter(None, (job.output, *news)))


def _read_output_file(step: Step, jobs: Iterable[_Job]) -> None:
    named = as_text(first(step.arguments, "file_path", "command"))
    for job in jobs:
        if job.output_file and job.output_file in named:
            job.output = (_LINE_NUMBER.sub("", step.result or "") if named == job.output_file else step.result) or ""
            if last := _FILES_LAST_LINE.search(job.output.rstrip()):
                job.status, job.exit_code, job.output = "completed", int(last[1]), job.output[: last.start()]


def _ended(step: Step, job: _Job) -> Step:
    if job.status not in ("completed", "failed"):
        return replace(step, result=None, failed=False, interrupted=job.status in ("killed", "stopped"))
    said = job.output.strip() or job.summary
    if job.exit_code is None:
        return replace(step, result=said, failed=job.status == "failed")
    result = {"output": said, "exit_code": job.exit_code}
    return make_step(step.tool, step.arguments, result, server=step.server, batch=step.batch)


def _element(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
