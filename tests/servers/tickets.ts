import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const team = z.string().meta({ format: "noodle-resource", "noodle/kind": "team" });
const count = z.int().default(10).meta({ "noodle/checks": [{ check: "self <= 50", message: "At most 50." }] });

const server = new McpServer({ name: "tickets", version: "1.0.0" });
server.registerTool(
  "list_tickets",
  { description: "List a team's newest tickets.", inputSchema: { team, count }, annotations: { readOnlyHint: true } },
  ({ team, count }) => ({ content: [{ type: "text", text: `${count} tickets of ${team}` }] }),
);
await server.connect(new StdioServerTransport());
