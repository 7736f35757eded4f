// Drives `noodle serve` with the official TypeScript client: node client.js NOODLE REVISION, in a copy of the repository.
import assert from "node:assert/strict";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, revision] = process.argv.slice(2);
const mode = revision === "2026-07-28" ? { pin: revision } : "legacy";
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args: ["serve", "--bot", "coder"] }));
assert.equal(client.getNegotiatedProtocolVersion(), revision);

async function call(name: string, args: Record<string, unknown>): Promise<{ text: string; code: unknown }> {
  const result = await client.callTool({ name, arguments: args });
  const refusal = result._meta?.["noodle/refusal"] as { code: string } | undefined;
  assert.equal(result.isError, refusal !== undefined, JSON.stringify(result));
  const text = result.content.map((block) => (block.type === "text" ? block.text : "")).join("");
  return { text, code: refusal?.code };
}

const { tools } = await client.listTools();
assert.equal(tools.find((tool) => tool.name === "files__grep")?.annotations?.readOnlyHint, true);

const found = await call("files__grep", { path: ".", pattern: "^pub struct Broker\\(", glob: "*.rs" });
const path = found.text.split(":")[0];
assert.equal(path, "broker/src/broker.rs");
await call("files__edit", { path, old: "pub struct Broker(", new: "pub struct TypeScriptWasHere(" });
assert.match((await call("files__read", { path })).text, /TypeScriptWasHere/);

assert.equal((await call("files__read", { path: "../outside.txt" })).code, "outside_workspace");
assert.equal((await call("files__write", { path: ".git/hooks/pre-commit", content: "" })).code, "protected");
assert.deepEqual(JSON.parse((await call("conversations__list", {})).text).conversations[0].members, ["coder"]);
await client.close();
