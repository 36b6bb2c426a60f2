// A third-party GitHub emulator. Usage: node hub.mjs PORT FRONT_URL TOKENS_AS_JSON
import { createEmulator } from "emulate";

const [port, baseUrl, json] = process.argv.slice(2);
const logins = JSON.parse(json);
await createEmulator({
  service: "github",
  hostname: "127.0.0.1",
  port: Number(port),
  baseUrl,
  seed: {
    tokens: Object.fromEntries(Object.entries(logins).map(([token, login]) => [token, { login }])),
    github: { users: [...new Set(Object.values(logins))].map((login) => ({ login })) },
  },
});
console.log("ready");
process.stdin.on("end", () => process.exit()).resume(); // never outlive the tests
