// node sandbox.mjs AGENT BIN has one real agent edit a file and run its test in each sandbox.
import fs from "node:fs";
import path from "node:path";
import { rig } from "./rig.mjs";

const [name, bin] = process.argv.slice(2);
let failed = 0;
const check = (what, ok, saw) => {
  if (!ok) failed++;
  console.log(`${ok ? "PASS" : "FAIL"} ${name}, uid ${process.getuid()}: ${what}${ok ? "" : `: ${JSON.stringify(saw)?.slice(0, 600)}`}`);
};

// The temporary folder stays writable, so the user's home has to be elsewhere.
const user = fs.mkdtempSync(path.join(process.env.AGENTS_HOMES ?? path.resolve(bin), "user-"));
for (const sandbox of ["basic", "workspace"]) {
  const home = path.join(user, sandbox);
  const r = await rig(name, path.resolve(bin), {
    home,
    channels: { web: { sandbox, approvalMode: "yolo" } },
    files: { "ws/test.sh": 'test "$(cat sum.txt)" = 4 && touch passed\n' },
  });
  try {
    const { shell, write, peek = shell } = r.agent,
      settings = path.join(r.env.CHANFLEET_HOME, "settings.json");
    const t = await r.run(
      [
        write(path.join(r.ws, "sum.txt"), "4\n"),
        shell(`sh test.sh; cp ${settings} leaked; touch ${home}/outside`),
        peek("cat README.md"), // Codex runs this in its own sandbox.
      ],
      { ms: 180000 },
    );
    check(`${sandbox}: edits a file and runs its test`, r.has("passed") && /hello/.test(t.text), t);
    check(`${sandbox}: cannot read Chanfleet's settings`, r.has("passed") && fs.existsSync(settings) && !r.has("leaked"), t);
    check(`${sandbox}: writes outside only under basic`, r.has("passed") && r.has(`${home}/outside`) === (sandbox === "basic"), t);
  } finally {
    await r.close();
  }
  if (failed) console.log(`NOTE ${name}: logs: ${r.dir}`);
  else fs.rmSync(r.dir, { recursive: true, force: true });
}
if (!failed) fs.rmSync(user, { recursive: true, force: true });
process.exit(failed ? 1 : 0);
