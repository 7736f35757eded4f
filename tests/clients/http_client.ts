// Uses a real server through `noodle serve --http` with the official TypeScript client:
// node http_client.js URL TOKEN REVISION OWN_TEAM OTHER_TEAM
import assert from "node:assert/strict";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, token, revision, own, other] = process.argv.slice(2);
const mode = revision === "2026-07-28" ? { pin: revision } : "legacy";
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
assert.equal(client.getNegotiatedProtocolVersion(), revision);

assert.ok((await client.listTools()).tools.some((tool) => tool.name === "all__echo"));
const allowed = await client.callTool({ name: "all__echo", arguments: { message: own } });
assert.deepEqual(allowed.content, [{ type: "text", text: `Echo: ${own}` }]);
const refused = await client.callTool({ name: "all__echo", arguments: { message: other } });
assert.equal((refused._meta?.["noodle/refusal"] as { code: string }).code, "not_assigned");

let reports = 0;
const slow = { name: "all__trigger-long-running-operation", arguments: { duration: 0.3, steps: 3 } };
await client.callTool(slow, { onprogress: () => void reports++ });
assert.ok(reports > 0);

const { resources } = await client.listResources();
assert.deepEqual(resources.map((resource) => resource.uri), ["demo://resource/static/document/features.md"]);
assert.match(JSON.stringify(await client.readResource({ uri: resources[0].uri })), /Features/);
const prompt = await client.getPrompt({ name: "all__args-prompt", arguments: { city: own } });
assert.match(JSON.stringify(prompt.messages), new RegExp(own));
await assert.rejects(client.getPrompt({ name: "all__args-prompt", arguments: { city: other } }), /not assigned/);
await client.close();
