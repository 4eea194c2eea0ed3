"""Logs as JSON lines that hold neither tokens nor users' text."""

import json
import logging
import re
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from hardwon.privacy.redaction import REDACTED, redact

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

REQUEST = "request"
"""The message of each request's line."""

_TOKEN = re.compile(r"hw_[0-9a-f]{16,}")
_TRUSTED = ("hardwon", "uvicorn")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Other libraries quote what they were sent, so only the place of their messages is told.
        is_trusted = record.name.startswith(_TRUSTED)
        message = record.getMessage().strip() if is_trusted else f"at {record.module}.py:{record.lineno}"
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message if message == REQUEST else redact(_TOKEN.sub(REDACTED, message)),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # Without the exception's own words, which often quote the value at fault.
            frames = traceback.extract_tb(record.exc_info[2])
            line["exception"] = record.exc_info[0].__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps({name: value for name, value in line.items() if value is not None})


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in _TRUSTED:
        logging.getLogger(name).setLevel(logging.INFO)
