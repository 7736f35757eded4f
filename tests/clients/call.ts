// Makes calls with the official client, and prints each refusal's code or result's text: node call.js CALLS COMMAND...
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args }));
await client.listTools();
for (const [name, input] of JSON.parse(calls) as [string, Record<string, unknown>][]) {
  const result = await client.callTool({ name, arguments: input });
  const refusal = result._meta?.["noodle/refusal"] as { code: string } | undefined;
  console.log(refusal?.code ?? (result.content as { text: string }[])[0].text);
}
await client.close();
