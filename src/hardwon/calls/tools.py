"""What a tool's name says."""

from hardwon.privacy.lexicon import words

_FILE_TOOLS = frozenset({"dir", "directory", "edit", "editor", "file", "files", "glob", "grep", "ls", "read", "write"})


def bare_name(tool: str) -> str:
    """Without the `mcp__server__` in front."""
    return tool.rpartition("__")[2]


def is_file_tool(tool: str) -> bool:
    return not _FILE_TOOLS.isdisjoint(words(bare_name(tool)))
