from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

Team = Annotated[str, Field(json_schema_extra={"format": "noodle-resource", "noodle/kind": "team"})]
Count = Annotated[
    int, Field(json_schema_extra={"noodle/checks": [{"check": "self <= 50", "message": "At most 50."}]})
]

server = MCPServer("tickets")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_tickets(team: Team, count: Count = 10) -> str:
    """List a team's newest tickets."""
    return f"{count} tickets of {team}"


if __name__ == "__main__":
    server.run()
