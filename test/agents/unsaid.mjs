// The section "unsaid": what a real agent says after its turn, and of its model's errors, reaches the chat.
import fs from "node:fs";
import path from "node:path";
import { sleep, until } from "./rig.mjs";

// The calls that make an agent speak again by itself.
const later = {
  claude: (command) => ({ name: "Bash", args: { command, run_in_background: true } }),
  qwen: (command) => ({ name: "run_shell_command", args: { command, is_background: true } }),
};
const python = (code) => `python3 -c 'import os, time; ${code}'`;

function alive(pid) {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export const unsaid = (name, check) => [
  { channels: { web: {}, yolo: { approvalMode: "yolo" }, error: {} } },
  async (r) => {
    const texts = (channel, from) => r.replies(channel).slice(from).map((m) => m.text);
    if (later[name]) {
      await r.run(later[name](python("time.sleep(3)")), { channel: "yolo" });
      const from = r.replies("yolo").length;
      check("speaks when its background command ends", await until(() => texts("yolo", from).length), texts("yolo", 0));

      await r.run(later[name](python('open("pid", "w").write(os.readlink("/proc/self")); time.sleep(100)')), { channel: "yolo" });
      const pid = await until(() => r.has("pid") && fs.readFileSync(path.join(r.ws, "pid"), "utf8"));
      check("a background command outlasts its turn", pid && alive(pid), texts("yolo", 0));
      await r.turn("/clear", { channel: "yolo" });
      check("/clear ends it", await until(() => !alive(pid), 30000), texts("yolo", 0));
    }

    await r.post("MARK1 @@slow 80");
    await until(() => r.requests.some((x) => x.p.gap));
    await sleep(1500);
    await r.post("MARK2 @@recall");
    await until(() => texts("web", 0).some((text) => text.includes("marks=")));
    const said = texts("web", 0).join("\n"),
      native = name === "claude" || name === "codex";
    check("steering keeps the text so far, and the model knows both", /s0 s1 [^]*marks=MARK1,MARK2/.test(said), said);
    check(native ? "steering cancels nothing" : "the chat is told of the interruption", said.includes("Interrupted") !== native, said);

    if (name === "opencode") return; // It compacts after an overflow, and retries other errors for a minute.
    await r.post("@@fail overflow", "error");
    const failed = await until(() => texts("error", 0).some((text) => text.includes("/retry")));
    check("a model's error is a failure with Retry", failed, texts("error", 0));
  },
];
