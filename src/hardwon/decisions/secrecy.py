"""Keeps secrets out of what is stored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hardwon.decisions.hashing import compact
from hardwon.decisions.memory.bundles import ArtifactRef
from hardwon.privacy.redaction import redact_value

MAX_NOTE_LENGTH = 1000


@dataclass(frozen=True)
class Scrubber:
    redact: Callable[[str], str]
    inputs: Any = None
    """Their secrets are removed too where they are echoed: out of its field, a password looks like any word."""

    def value(self, value: Any) -> Any:
        return redact_value([self.inputs, value], self.redact)[1]

    def output(self, output: Any) -> tuple[Any, bool]:
        """What to store, and whether the output held a secret."""
        redacted = self.value(output)
        # Redaction also drops NUL, which is no secret.
        if redacted == output or compact(redacted) == compact(output).replace(b"\\u0000", b""):
            return output, False
        return redacted, True

    def note(self, text: str) -> str:
        """A reason or an error. It is cut after redaction, since half a token matches no rule."""
        return text and str(self.value(text))[:MAX_NOTE_LENGTH]

    def reference(self, ref: ArtifactRef) -> ArtifactRef:
        return ref.model_copy(update=self.value(ref.model_dump(include={"uri", "digest", "mime", "producer"})))
