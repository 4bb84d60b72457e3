// console.mjs BIN runs the browser suite's TestRealAgent, from BIN/browser.test, against the real Claude Code.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { rig } from "./rig.mjs";

const bin = path.resolve(process.argv[2]);
const r = await rig("claude", bin);
const options = ["SQLite", "Postgres", "Redis"].map((label) => ({ label, description: `Keep it in ${label}` }));
Object.assign(r.scripts, {
  edits: ["first", "second"].map((name) => r.agent.write(path.join(r.ws, `${name}.txt`), `${name} line\n`)),
  question: [{ name: "AskUserQuestion", args: { questions: [{ question: "Which stores?", header: "Stores", multiSelect: true, options }] } }],
  plan: r.agent.plan("# Speed it up\n\n1. Measure first\n2. Then cache\n"),
});
try {
  const login = await r.api("/auth/code", { method: "POST" });
  const env = {
    ...process.env,
    CHANFLEET_TEST_BIN: bin,
    CHANFLEET_TEST_LINK: new URL((await login.json()).path, login.url).href,
    CHANFLEET_TEST_WORKSPACE: r.ws,
  };
  const [code] = await once(spawn(path.join(bin, "browser.test"), ["-test.v", "-test.run=^TestRealAgent$"], { env, stdio: "inherit" }), "exit");
  process.exitCode = code ?? 1;
} finally {
  await r.close();
}
if (process.exitCode) console.log(`The logs are in ${r.dir}`);
else fs.rmSync(r.dir, { recursive: true, force: true, maxRetries: 5 });
