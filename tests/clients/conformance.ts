// Runs the official conformance suite, which sends no token, through a relay that adds one and changes nothing else:
// node conformance.js URL TOKEN SUITE [ARGUMENT...]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";

const [url, token, suite, ...words] = process.argv.slice(2);
const relay = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
  const onward = request(url, { method: incoming.method, headers }, (answer) => {
    outgoing.writeHead(answer.statusCode ?? 502, answer.rawHeaders).flushHeaders();
    answer.pipe(outgoing);
  });
  onward.on("error", () => outgoing.destroy());
  outgoing.on("close", () => onward.destroy());
  incoming.pipe(onward);
});
await once(relay.listen(0, "127.0.0.1"), "listening");
const address = `http://127.0.0.1:${(relay.address() as AddressInfo).port}/mcp`;
const [status] = await once(spawn(process.execPath, [suite, "server", "--url", address, ...words], { stdio: "inherit" }), "exit");
process.exit(status ?? 1);
