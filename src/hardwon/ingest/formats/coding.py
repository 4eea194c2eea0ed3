"""What the transcripts of coding agents have in common."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from hardwon.ingest.conversation import Conversation, text_of
from hardwon.ingest.fields import moment
from hardwon.scopes import parse_scopes
from hardwon.traces.model import Trace
from hardwon.traces.values import as_text

_WORKTREE = re.compile(r"/\.(?:claude/)?worktrees/.*", re.S)
_NO_REPOSITORY = re.compile(r"(?:[A-Za-z]:)?(?:/(?:home|Users)/[^/]+|/root|)|[.~]")
_INJECTED = re.compile(
    r"\s*(?:<(?:environment_context|user_instructions|system-reminder|turn_aborted|skill|task-notification"
    r"|(?:local-command|bash|ide)[-_][\w-]{1,30})>|<command-(?:name|message)>(?!.{0,500}<command-args>[^<])"
    r"|# AGENTS\.md instructions|Caveat: The messages below|\[Request interrupted by user)",
    re.S,
)


def repo_scopes(working_directory: Any) -> tuple[str, ...]:
    """`repo:shop` for /src/shop and for its worktrees; nothing for a home folder."""
    path = _WORKTREE.sub("", as_text(working_directory).replace("\\", "/")).rstrip("/")
    name = path.rpartition("/")[2][:100].strip()
    return () if _NO_REPOSITORY.fullmatch(path) or not name or not name.isprintable() else parse_scopes(f"repo:{name}")


def say(run: Conversation, role: Any, content: Any) -> None:
    """The harness writes context in the user's name. That is not the task."""
    for block in content if isinstance(content, list) else [content]:
        text = text_of([block])
        run.say("system" if role == "user" and _INJECTED.match(text) else role, text)


@dataclass
class Session:
    id: str = ""
    run: Conversation = field(default_factory=lambda: Conversation(partial=True))
    working_directory: Any = None
    started_at: datetime | None = None

    def note(self, working_directory: Any, timestamp: Any) -> None:
        """The first of each stands, since the agent changes directory as it works."""
        self.working_directory = self.working_directory or working_directory
        self.started_at = self.started_at or moment(timestamp)

    def trace(self) -> Trace | None:
        trace = self.run.trace(id=self.id, scopes=repo_scopes(self.working_directory), started_at=self.started_at)
        return trace if trace.steps or trace.messages else None
