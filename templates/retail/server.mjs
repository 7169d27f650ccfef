// The least that a sub-application does: it listens on its port, and says whose it is.
import { createServer } from "node:http";

const { PORT, TENANT_NAME, PLUGINS } = process.env;

createServer((request, response) => {
  const body = request.url === "/health" ? { ok: true } : { tenant: TENANT_NAME, plugins: PLUGINS.split(",") };
  response.setHeader("Content-Type", "application/json");
  response.end(JSON.stringify(body));
}).listen(Number(PORT), "127.0.0.1", () => console.log(`listening on ${PORT}`));
