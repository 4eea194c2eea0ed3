"""Picks the one line of a failed call's output that says what went wrong."""

import re

from hardwon.calls import symptoms
from hardwon.privacy.origins import as_record, leaves

_EXCEPTION = re.compile(r"(?:E\s+)?((?:\w+\.)*\w*(?:Error|Exception|Configured|DoesNotExist|NotFound|Denied)(?::.*)?)$")
_MISSING = re.compile(r"command not found|: not found$|No module named|Cannot find module|is not recognized as")
_COMPLAINT = re.compile(
    r"\b(?:error|fatal|failed|cannot|can't|could not|couldn't|denied|invalid|not found|no such|refused|rejected"
    r"|timed out|unable|unknown|unrecognized|unsupported|required|forbidden|usage|went wrong)\b|ERR!",
    re.I,
)
_VERDICT = re.compile(r"(?:[\w./-]{1,40}: )?(?:error|fatal)\b", re.I)
_BARE_VERDICT = re.compile(
    r"^\W*(?:\[\S+\] )?(?:(?:error|failure)\W*)?(?:task|command|script|build) failed"
    r"(?: with an exception| in \d.*)?\W*$",
    re.I,
)
_ECHOES_THE_INPUT = re.compile(r"(?:String|Input|Text|Content): ")  # what follows is the caller's, whatever it says
_SIGNED = re.compile(r"[a-z][\w.-]{0,30}: \S")
_ASIDE = re.compile(r"warning\b|ERR! code |^\s*(?:hint|note):|^\s*(?:File \"|at |raise )", re.I)
_PREAMBLE = re.compile(
    r"(?:(?:MCP |tool )?(?:error|exception|fatal)(?: (?:executing|calling|processing|running|in) [^:]{1,80}| -\d+)?: *"
    r"|(?:/[\w./-]+|bash|sh|zsh): (?:line \d+: |\d+: )?(?=\S+: |No module)|\(\w+\):(?:\w+:)?\d+: )+",
    re.I,
)
# The first of pydantic's validation errors, as Pydantic AI and FastAPI report them.
_FIELD_FAULT = re.compile(r'"loc":\s*\[([^\]]{0,300})\],\s*"msg":\s*"([^"]{1,300})"')
_MESSAGE_KEYS = (
    "message",
    "error_description",
    "detail",
    "msg",
    "error",
    "errors",
    "reason",
    "title",
    "body",
    "stderr",
)
_STATUS_KEYS = ("status", "status_code", "statusCode", "code")


def both_ends(output: str) -> str:
    """The parts of a long output where its error stands."""
    return output if len(output) <= 20_000 else f"{output[:10_000]}\n{output[-10_000:]}"


def headline(output: str) -> str:
    if fault := _FIELD_FAULT.search(output[:5000]):
        return f"{'.'.join(re.findall(r'[A-Za-z_][A-Za-z_-]*', fault[1]))}: {fault[2]}".lstrip(": ")
    text = both_ends(_message(output) or output)
    lines = [line.rstrip()[:400] for line in re.sub(r"\x1b\[[\d;]*m", "", text).splitlines() if line.strip()]
    if not lines:
        return ""
    if len(lines) > 1 and _ECHOES_THE_INPUT.match(lines[1]):
        lines = lines[:1]
    at = _telling_line(lines)
    line = (match[1] if (match := _EXCEPTION.fullmatch(lines[at])) else lines[at]).strip()
    if line.endswith((":", "[", "{")) or re.search(r"\d validation errors? for", line):
        following = "\n".join(lines[at + 1 : at + 40])
        detail = _message(line[-1] + following) or " ".join(following.split("\n")[:2]).partition("[type=")[0]
        line = f"{line.rstrip(':[{ ')}: {detail}"
    preamble = _PREAMBLE.match(line)
    return " ".join(line[preamble.end() if preamble else 0 :].split()) or line


def _telling_line(lines: list[str]) -> int:
    if openings := [n for n, line in enumerate(lines) if line.startswith("Traceback (most recent call last)")]:
        raised = next((n for n in range(openings[-1] + 1, len(lines)) if not lines[n][0].isspace()), None)
        if raised is not None and re.match(r"[\w.]+(?::|$)", lines[raised]):
            return raised
    numbered = [(n, line) for n, line in enumerate(lines) if not _ASIDE.search(line)]
    exceptions = [n for n, line in numbered if _EXCEPTION.fullmatch(line)]
    missing = [n for n, line in numbered if _MISSING.search(line)]
    verdicts = [n for n, line in numbered if _VERDICT.match(line)]
    verdicts.sort(key=lambda n: "usage: " in lines[n].lower())  # a synopsis is the same for every mistake
    complaints = [n for n, line in numbered if _COMPLAINT.search(line)]
    # A task runner ends on "task failed", which says less than what the program that it ran has said.
    telling = [n for n in (*verdicts, *complaints) if not says_nothing(lines[n])]
    findings = [n for n, line in numbered if symptoms.is_diagnostic(line)]
    found = missing or exceptions[-1:] or findings or telling
    return found[0] if found else _without_a_complaint(lines)


def _without_a_complaint(lines: list[str]) -> int:
    """A program that speaks under its own name is reporting trouble. Otherwise a long output ends with its point."""
    signed = [n for n, line in enumerate(lines) if _SIGNED.match(line)]
    return signed[0] if signed and len(lines) <= 8 else 0 if len(lines) <= 3 else len(lines) - 1


def _message(text: str) -> str:
    """The status and message of a JSON error, which may stand behind something like `HTTP 409: `."""
    start = re.match(r"[^\n{\[]{0,60}\n?(?=[{\[])", text)
    record = as_record(text[start.end() :]) if start else None
    if start is None or record is None:
        return ""
    values = dict(reversed(list(leaves(record))))
    message = next((values[key] for key in _MESSAGE_KEYS if isinstance(values.get(key), str) and values[key]), "")
    status = next((values[key] for key in _STATUS_KEYS if values.get(key) in range(400, 600)), "")
    return f"{start[0].strip() or status} {_message(message) or message}".strip()


def says_nothing(line: str) -> bool:
    """A task runner's "task failed" gives no cause."""
    return bool(_BARE_VERDICT.search(line))
