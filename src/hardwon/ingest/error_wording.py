"""Tells a result that reports an error from one that only mentions errors. Only a result's opening is read."""

import re
from typing import Any

from hardwon.ingest.envelopes import http_status, says_no_error
from hardwon.traces.values import as_dict, first

_OPENING = 600
_ONE_LINER = 300

# A report opens by naming itself. After a quote, a heading's mark or a bullet, the same words are content.
_REPORT = re.compile(
    r"""[^\w'"\#/-]{0,6}(?:
      (?i:(?:[a-z][\w-]{0,20}\ ){0,3}(?:error|exception|failure))\ ?(?:\[[\w .-]{1,30}\]|\([\w .-]{1,30}\)|-?\d{1,6})?
        (?:\ ?\(\w{1,10}\))?\*{0,2}(?::|!|\ -\ )
    | \[(?i:error|fatal)\]
    | (?i:error)(?:\.?\Z|\ (?:[a-z]{2,20}(?<!handl)(?<!logg)(?<!track)(?<!report)(?<!monitor)(?<!ratel)ing
        |in|on|at|while|during|when|from|occurred|code:?\ -?\d+)\b)
    | (?i:fatal|panic|failed|err):
    | (?i:failed|unable)\ to\ [a-z]
    | (?i:an?\ (?:\w{1,20}\ )?(?:error|exception)\ (?:has\ )?(?:occurred|was\ raised))
    | (?i:traceback\ \(most\ recent\ call\ last\)|exception\ in\ thread\ |unhandled\ exception|uncaught\ )
    | (?:\w{1,40}\.){0,8}(?:[A-Z]\w{0,60})?(?:Error|Exception)(?:[:(]|\)\ |\Z)
    | (?:\w{1,40}\.){1,8}(?:errors|exceptions|exc)\.[A-Z]\w{0,60}[:)]
    | \d{1,4}\ validation\ errors?(?:\ for\ |:)
    | HTTP(?:/[\d.]{1,3})?(?:\ [Ee]rror|\ status)?:?\ [45]\d\d\b
    | (?i:status(?:[ _]code)?)[:=]\ ?[45]\d\d\b
    | [45]\d\d:?\ (?i:bad\ request|unauthorized|payment\ required|forbidden|not\ found|method\ not|not\ acceptable
        |conflict|gone|precondition|unprocessable|too\ many|internal\ server|not\ implemented|bad\ gateway
        |service\ unavailable|gateway\ time|request\ time|client\ error|server\ error)\b
    | (?:ENOENT|EACCES|EPERM|EEXIST|EISDIR|ENOTDIR|ECONN[A-Z]{1,9}|ETIMEDOUT|ORA-\d{5}):
    | SQLSTATE\[ | npm\ ERR! | curl:\ \(\d
    | (?:/[\w/]{1,20}/)?(?:ba|z|da)?sh:\ .{0,200}(?:not\ found|No\ such\ file|Permission\ denied|syntax\ error)
    | (?:错误|錯誤|エラー|오류|(?i:ошибка|fehler|erreur|erro|errore))\ ?[:\uff1a]
    )""",
    re.X,
)
_NOT_A_REPORT = re.compile(r"(?i)\W{0,6}(?:(?:no|0|zero|without|last|mean|standard|caught|expected|fixed) |.{0,40}?"
                           r"error: ?(?:none|null|false|0|0?\.\d+|[\d.]+%)\s*(?:\n|\Z))")  # fmt: skip
_LOG_LINE = re.compile(r"^\W?(?:INFO|DEBUG)\b", re.M)
# Ordinary prose can hold these too, so they count only in a result that is one short line.
_COMPLAINT = re.compile(
    r"""(?:
      (?:invalid|unknown|unsupported|unrecognized|missing\ required|no\ such|cannot|can't|could\ not|couldn't)\ \S
    | (?:permission|access)\ denied | unauthori[sz]ed\b | forbidden\b | not\ (?:found|authori[sz]ed|authenticated)\b
    | rate\ limit(?:ed|\ exceeded|\ reached) | too\ many\ requests | connection\ (?:refused|reset) | timed\ out
    | (?:[\w-]{1,20}\ ){0,2}(?:call|request|command|execution|operation|query|connection|authentication|validation
        |login|tool)\ (?:has\ )?(?:timed\ out|failed)\b
    | (?:[\w'"`./-]{1,120}\ ){1,4}(?:not\ found|does\ not\ exist|doesn't\ exist)(?:\.?\Z|:)
    | [\w./-]{1,60}:\ .{0,200}(?:no\ such\ file\ or\ directory|permission\ denied|command\ not\ found)\Z
    )""",
    re.X | re.I,
)
# What Pydantic AI and LangGraph append to the error that they hand to the model.
_RETRY_REQUESTS = ("Fix the errors and try again.", "Please fix your mistakes.", "Please fix the error and try again.")

# An error made of these words alone tells that a call failed, and not how.
_EMPTY_WORD = re.compile(
    "an?|the|error|exception|failure|failed|occurred|while|when|during|running|executing|calling|invoking|execution"
    "|tool|function|call|please|try|again|something|went|wrong|other|details|are|redacted"
)
_IDENTITY = re.compile(r"(?:.*_)?(?:id|uuid)|.*[a-z]I[dD]|name|title|timestamp|created_at")
_WORD = re.compile(r"[^\W_]+")
_VERDICT_KEYS = {"error", "status", "status_code", "code", "message", "detail", "reason"}
_REQUEST_IDS = re.compile(r"(?i)(?:request|trace|correlation|error)_?id")


def text_reports_error(text: str) -> bool:
    opening = text[:_OPENING]
    if text.endswith(_RETRY_REQUESTS):
        return True
    if _NOT_A_REPORT.match(opening) or _LOG_LINE.search(opening):
        return False
    return bool(_REPORT.match(opening) or (len(text) <= _ONE_LINER and "\n" not in text and _COMPLAINT.match(text)))


def record_reports_error(record: dict[str, Any]) -> bool:
    """Only the top level counts: an error further down belongs to one of the things that the call returned."""
    if record.get("isError") is True or record.get("is_error") is True:
        return True
    if isinstance(success := first(record, "success", "ok"), bool):
        return not success
    if len(record) == 1 and isinstance(wrapped := first(record, "result", "output"), list):
        return list_reports_error(wrapped)
    if _describes_a_thing(record):
        return False
    explanation = first(record, "message", "reason", "detail", "msg")
    status = str(record.get("status")).lower()
    return (
        _holds_an_error(first(record, "error", "error_message", "errorMessage", "exception"))
        or (isinstance(record.get("errors"), list) and bool(record["errors"]) and _has_no_data(record))
        or (http_status({"status": record.get("code") if explanation else None} | record) or 0) >= 400
        or status == "error"
        or (status in ("failed", "failure", "fail") and explanation is not None)
        or (len(record) <= 2 and isinstance(explanation, str) and text_reports_error(explanation))
    )


def list_reports_error(items: list[Any]) -> bool:
    """Every item must be a verdict, and a bad one. Rows that tell of errors are what the call was asked for."""
    return bool(items) and all(_is_a_bad_verdict(as_dict(item)) for item in items)


def says_nothing(error: str, tool: str) -> bool:
    """Whether an error's text is only a framework's notice that there was one."""
    if len(error) > _ONE_LINER:
        return False
    words = set(_WORD.findall(re.sub("(?:unknown|unexpected) error", "error", error.lower())))
    telling = {word for word in words if not _EMPTY_WORD.fullmatch(word)}
    return telling != words and telling <= _named(error, tool)


def _named(error: str, tool: str) -> set[str]:
    """The words of the tool's name, where the error names it as a tool: "refund failed" could be a bank's answer."""
    return set(_WORD.findall(tool.lower())) if re.search(r"(?i)\b(?:tool|function)\b", error) else set()


def _is_a_bad_verdict(item: dict[str, Any]) -> bool:
    if first(item, "isError", "is_error") is True:
        return True
    is_only_a_verdict = first(item, "success", "ok") is False or item.keys() <= _VERDICT_KEYS
    return is_only_a_verdict and not any(_IDENTITY.fullmatch(key[:80]) for key in item) and record_reports_error(item)


def _holds_an_error(value: Any) -> bool:
    if isinstance(value, str):
        return not says_no_error(value)
    return value is True or (isinstance(value, dict) and any(value.values()))


def _has_no_data(record: dict[str, Any]) -> bool:
    return not any(value for key, value in record.items() if key not in ("errors", "message", "status", "extensions"))


def _describes_a_thing(record: dict[str, Any]) -> bool:
    """A job, payment or log entry has a state of its own, which says nothing about the call that fetched it."""
    state = first(record, "status", "state", "level", "conclusion")
    if state is None or not any(_IDENTITY.fullmatch(key[:80]) and not _REQUEST_IDS.fullmatch(key) for key in record):
        return False
    if http_status(record):
        return "id" in record
    return str(state).lower() != "error" or "status" not in record or len(record) > 4
