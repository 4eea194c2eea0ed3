"""The files that Claude Code keeps beside its transcripts. They hold no runs, so leaving them out is no loss."""

import re
from pathlib import Path

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A project's folder is named after its path, with dashes for the separators.
_SIDE_FILE = re.compile(
    rf"(?:/{_ID}|/projects/(?:[A-Za-z]-)?-[^/]*)/(?:subagents|tool-results|memory|session-memory|workflows)/"
    r"(?!(?:.*/)?agent-[^/]*\.jsonl(?:\.gz)?\Z)|/agent-[^/]*\.meta\.json\Z|/sessions-index\.json\Z"
    r"|/projects/(?:[A-Za-z]-)?-[^/]*/(?!.*\.jsonl(?:\.gz)?\Z)"
)
_TRANSCRIPT = re.compile(rf"{_ID}\.jsonl")


def is_side_file(path: Path) -> bool:
    """The transcript of a session that was closed before its first prompt is empty, and counts as one too."""
    is_unused = _TRANSCRIPT.fullmatch(path.name) and not path.stat().st_size
    return bool(is_unused or _SIDE_FILE.search(path.absolute().as_posix()))
