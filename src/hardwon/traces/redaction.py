"""The import path that programs know `redact` by."""

from hardwon.privacy.redaction import redact

__all__ = ["redact"]
