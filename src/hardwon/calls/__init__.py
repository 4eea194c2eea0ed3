"""What a tool call does and what its error says. One module for each language that a call may be written in."""
