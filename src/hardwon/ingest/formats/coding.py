"""What the transcripts of coding agents have in common."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from hardwon.ingest.checkouts import checkout_of
from hardwon.ingest.conversation import Conversation
from hardwon.ingest.fields import moment
from hardwon.traces.model import Trace
from hardwon.traces.values import as_text


def repo_scopes(working_directory: Any) -> tuple[str, ...]:
    """The scope of the repository that holds a folder; nothing for a home folder."""
    return checkout_of(as_text(working_directory)).scopes


def say(run: Conversation, role: Any, content: Any) -> None:
    """Block by block, since the harness puts its own beside the user's."""
    for block in content if isinstance(content, list) else [content]:
        run.say(role, [block])


@dataclass
class Transcript:
    id: str = ""
    run: Conversation = field(default_factory=lambda: Conversation(partial=True))
    working_directory: Any = None
    remote: Any = None
    started_at: datetime | None = None
    operator: bool | None = None
    """Whether a person at the keyboard wrote all of its prompts. None if the transcript does not say."""

    def note(self, working_directory: Any, timestamp: Any, remote: Any = None) -> None:
        """The first of each stands, since the agent changes directory as it works."""
        self.working_directory = self.working_directory or working_directory
        self.remote = self.remote or remote
        self.started_at = self.started_at or moment(timestamp)

    def note_author(self, *, is_person: bool) -> None:
        """One prompt from a program is enough: a script can resume a person's session with a stranger's words."""
        self.operator = is_person and self.operator is not False

    def trace(self) -> Trace | None:
        trace = self.run.trace(id=self.id, started_at=self.started_at)
        if not (trace.steps or trace.messages):
            return None
        checkout = checkout_of(as_text(self.working_directory), remote=as_text(self.remote), steps=trace.steps)
        known = {"root": checkout.root or None, "operator": self.operator}
        return replace(trace, scopes=checkout.scopes, metadata={k: v for k, v in known.items() if v is not None})
