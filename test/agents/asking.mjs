// The section "asking": diffs, grants, answers in words, questions and plans.
import fs from "node:fs";
import path from "node:path";
import { until } from "./rig.mjs";

// How each agent's model replaces a passage of a file, and asks several questions.
const call = (name, args) => ({ name, args });
const options = (...labels) => labels.map((label) => ({ label, description: `About ${label}` }));
const questions = [
  { question: "Which colour?", header: "Colour", multiSelect: false, options: options("Red", "Blue") },
  { question: "Which extras?", header: "Extras", multiSelect: true, options: options("Auth", "Cache", "Mail") },
  { question: "Which name?", header: "Name", multiSelect: false, options: options("Alpha", "Beta") },
];
const tools = {
  claude: {
    read: (file_path) => call("Read", { file_path }),
    edit: (file_path, old_string, new_string) => call("Edit", { file_path, old_string, new_string }),
    form: call("AskUserQuestion", { questions }),
    worktree: [call("ToolSearch", { query: "select:EnterWorktree" }), call("EnterWorktree", { name: "aside" })],
  },
  codex: {
    edit: (file, before, after) =>
      call("exec", `await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n*** Update File: ${file}\n@@\n-${before}\n+${after}\n*** End Patch\n`)})`),
    remove: (file) => call("exec", `await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n*** Delete File: ${file}\n*** End Patch\n`)})`),
  },
  copilot: { edit: (path, old_str, new_str) => call("edit", { path, old_str, new_str }) },
  gemini: { edit: (file_path, old_string, new_string) => call("replace", { file_path, old_string, new_string, instruction: "Count up" }) },
  opencode: {
    read: (filePath) => call("read", { filePath }),
    edit: (filePath, oldString, newString) => call("edit", { filePath, oldString, newString }),
  },
  qwen: {
    read: (file_path) => call("read_file", { file_path }),
    edit: (file_path, old_string, new_string) => call("edit", { file_path, old_string, new_string }),
    form: call("ask_user_question", { questions }),
  },
};

export const asking = (name, check) => [
  {
    channels: { web: {}, words: { allowCommands: ["touch listed*"] }, ask: {}, think: {}, plan: { approvalMode: "plan" } },
    files: { "ws/count.txt": "first\nround 0\nlast\n", "ws/sub/old.txt": "x\n" },
  },
  async (r) => {
    const { shell, move, question, plan } = r.agent,
      { read, edit, remove, form, worktree } = tools[name],
      file = path.join(r.ws, "count.txt"),
      modelGot = (pattern) => until(() => r.requests.some((x) => x.q.turns.some((m) => pattern.test(m.text))), 30000),
      says = (channel, pattern) => until(() => r.replies(channel).some((m) => pattern.test(m.text)), 30000);

    const steps = [0, 1, 2].flatMap((i) => [...(read ? [read(file)] : []), edit(file, `round ${i}`, `round ${i + 1}`), shell("echo ran >> runs.txt")]);
    let t = await r.run(steps, { answer: "/approve-always" });
    check("an edit shows its diff under a relative path", /--- count\.txt\n.*\n@@.*\n(.*\n)*-round 0\n\+round 1/.test(t.asked), t);
    const runs = r.has("runs.txt") && fs.readFileSync(path.join(r.ws, "runs.txt"), "utf8");
    check("three edits and three runs take two answers", t.asks.length === 2 && runs === "ran\nran\nran\n" && /round 3/.test(fs.readFileSync(file)), t);
    if (remove) check("a deletion says so", /Deletes count\.txt/.test((t = await r.run(remove(file))).asked), t);
    if (move) {
      t = await r.run(move("sub/old.txt", "count.txt"));
      check("a move says what it removes and replaces", /Deletes sub\/old\.txt[^]*Replaces all that is in count\.txt/.test(t.asked), t);
    }

    t = await r.run(shell("touch listed1"), { channel: "words" });
    check("allowCommands covers a command", !t.asks.length && r.has("listed1"), t);
    if (worktree) {
      t = await r.run([shell("cd sub"), shell("touch listed3"), ...worktree], { channel: "words" });
      check("a cd does not take a grant to another folder", r.has("listed3") && !r.has("sub/listed3"), t);
      check("a move into a worktree is asked", /EnterWorktree/.test(t.asked), t);
    }
    t = await r.run(shell("touch listed2 && touch other"), { channel: "words", answer: "no" });
    check("but no second one, and a refusal reads as one", t.asks.length && !r.has("other") && t.ended && !/without an answer/.test(t.text), t);
    t = await r.run(shell("touch agreed"), { channel: "words", answer: "Yes" });
    check("a typed yes approves", r.has("agreed"), t);
    for (const [answer, word] of [
      ["yes but elsewhere @@say heard", "heard"],
      ["/deny use git @@say noted", "noted"],
    ]) {
      t = await r.run(shell("touch refused"), { channel: "words", answer });
      check(`"${answer}" refuses, and reaches the model`, (await says("words", new RegExp(`${word}$`))) && !r.has("refused"), t);
    }

    if (form) {
      t = await r.run(form, { channel: "ask", answer: (_, n) => ["2", "1, 3", "Gamma"][n - 1] });
      check("three questions get a choice, several, and an answer of one's own", await modelGot(/Blue[^]*Auth, Mail[^]*Gamma/), t);
    } else if (question) {
      r.scripts.question = [question("Which colour?", ["Red", "Blue"])];
      await r.post("@@run question", "ask");
      const card = await until(() => r.replies("ask").find((m) => m.buttons?.some((b) => b.label === "Blue")));
      await until(() => r.replies("ask").some((m) => !m.buttons?.length));
      await r.post(card.buttons.find((b) => b.label === "Blue").command, "ask");
      check("a question that outlasts its turn can be answered", await modelGot(/question "Which colour\?": Blue|"answer":"Blue"/), r.replies("ask"));
    }

    if (plan) {
      t = await r.run([...plan("1. PLANSTEP"), shell("touch planned")], { channel: "think", answer: "yes" });
      check("a plan is approved, and its command is still asked", /proposes a plan[^]*PLANSTEP[^]*touch planned/.test(t.asked) && r.has("planned"), t);
      const comment = (m) => (/proposes a plan/.test(m.text) ? "Add tests @@say revised" : "yes");
      t = await r.run(plan("1. OTHERSTEP"), { channel: "think", answer: comment });
      check("a plan is sent back with a comment", await says("think", /revised$/), t);
      if (name !== "gemini") {
        // Gemini's plan is a file, which it may not write there.
        await r.run(plan("1. ONLYSHOWN"), { channel: "plan" });
        check("a plan channel shows the plan", await says("plan", /ONLYSHOWN/), r.replies("plan"));
      }
    }
  },
];
