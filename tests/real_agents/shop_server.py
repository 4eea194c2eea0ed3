"""An MCP server for Codex to call."""

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop")


@server.tool()
def refund(order: int, reason: str = "") -> str:
    if not reason:
        raise ToolError("a refund needs a reason")
    return "refunded"


server.run()
