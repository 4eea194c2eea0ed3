"""hardwon inside agent frameworks, MCP clients and Claude Code. Each module needs only its own extra."""
