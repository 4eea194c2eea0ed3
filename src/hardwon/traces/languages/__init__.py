"""One module for each language that a tool call may be written in."""
