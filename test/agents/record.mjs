// node record.mjs AGENT BIN FOLDER writes what an agent really says to FOLDER/AGENT.json, for the unit tests.
import fs from "node:fs";
import path from "node:path";
import { rig } from "./rig.mjs";

const [name, bin, folder] = process.argv.slice(2);
const r = await rig(name, path.resolve(bin));
const unknownSession = "019a0000-0000-7000-8000-000000000000";

/** The updates about the last call that was asked for, and then its request. */
async function request(call) {
  await r.run(call);
  const messages = r.acp();
  const asked = messages.findLast((m) => m.method === "session/request_permission");
  const updates = messages.slice(0, messages.indexOf(asked)).map((m) => m.params?.update);
  return { updates: updates.filter((u) => u?.toolCallId === asked.params.toolCall.toolCallId), request: asked.params };
}

try {
  const command = await request(r.agent.shell(`echo ${"word ".repeat(120)}; touch tail`));
  const edit = await request(r.agent.write(path.join(r.ws, "notes.txt"), "new\n"));
  await r.api(`/session/${unknownSession}/load`, { method: "POST", body: "{}" });
  const messages = r.acp();
  const recording = {
    greeting: messages.find((m) => m.result?.protocolVersion).result,
    session: messages.find((m) => m.result?.sessionId).result,
    unknownSession: messages.findLast((m) => m.error).error,
    command,
    edit,
  };
  const text = JSON.stringify(recording)
    .replaceAll(r.dir, "/scratch")
    .replace(/"\/[^"]*\/node_modules\//g, '"/scratch/agents/node_modules/');
  fs.writeFileSync(path.join(folder, `${name}.json`), `${text}\n`);
} finally {
  await r.close();
  fs.rmSync(r.dir, { recursive: true, force: true });
}
