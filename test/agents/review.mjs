// Undo, /resume and `channel attach`, which drives the agent's real terminal program through script(1).
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { sleep, until } from "./rig.mjs";

// What spares each terminal program its first-run questions.
const settled = {
  claude(r) {
    const file = path.join(r.home, ".claude.json");
    const state = { ...JSON.parse(fs.readFileSync(file)), hasCompletedOnboarding: true };
    state.customApiKeyResponses = { approved: ["dummy-key"] };
    state.projects = { [r.ws]: { hasTrustDialogAccepted: true } };
    fs.writeFileSync(file, JSON.stringify(state));
  },
};

// The arguments that make an adapter its agent's terminal program.
const opening = { claude: ["--cli"], codex: ["cli", "--no-daemon"] };

// The arguments with which each begins by sending a prompt. With none, it is typed.
const prompting = {
  claude: (text) => [text],
  codex: (text) => [text],
  gemini: () => [],
  qwen: (text) => ["-i", text],
  copilot: (text) => ["-i", text],
  opencode: () => [],
};

function terminal(r, words) {
  const command = words.map((word) => `'${word}'`).join(" ");
  const child = spawn("script", ["-qefc", `stty cols 120 rows 40; exec ${command}`, "/dev/null"], {
    cwd: r.ws,
    env: { ...r.env, TERM: "xterm-256color" },
  });
  const t = { screen: "", type: (keys) => child.stdin.write(keys), ended: once(child, "close"), open: () => child.exitCode === null };
  child.stdin.on("error", () => {});
  child.stdout.on("data", (data) => {
    if (data.includes("\x1b[6n")) t.type("\x1b[1;1R"); // It asks where the cursor is.
    t.screen += data.toString().replace(/\x1b\[[0-9;?<>= ]*[a-zA-Z]|\x1b\][^\x07\x1b]*/g, " ").replace(/\s+/g, " ");
  });
  t.close = async () => {
    for (let presses = 0; t.open() && presses < 20; presses++, await sleep(400)) t.type("\x03");
    child.kill();
    await t.ended;
  };
  return t;
}

const knows = (request, text) => request?.q.turns.some((turn) => turn.text.includes(text));

// sayInTerminal has a terminal program send a mark, and calls meanwhile with the model's request before it leaves.
async function sayInTerminal(r, name, command, mark, meanwhile) {
  const prompt = `${mark} @@say typed`,
    args = prompting[name](prompt),
    t = terminal(r, [...command, ...args]);
  const sent = () => r.requests.findLast((request) => request.q.tools.length && knows(request, mark));
  try {
    if (!args.length && (await until(() => /ctrl\+p|Type your message/.test(t.screen)))) {
      for (const keys of [prompt, "\r"]) (await sleep(2000), t.type(keys));
    }
    await until(async () => {
      if (/trust/i.test(t.screen)) (await sleep(1000), (t.screen = ""), t.type("\r"));
      return !t.open() || sent();
    });
    await meanwhile?.(sent(), t.screen.slice(-450));
    await sleep(2000); // It saves its answer.
  } finally {
    await t.close();
  }
}

export const review = (name, bin, check) => [
  {},
  async (r) => {
    const yes = { answer: "/approve" };
    const read = (file) => fs.readFileSync(path.join(r.ws, file), "utf8");

    let t = await r.run([r.agent.write(path.join(r.ws, "new.txt"), "fresh\n"), r.agent.shell("echo changed | tee README.md")], yes);
    check("an answer ends with what its tools and commands changed", /2 files, \+2 −1$/.test(t.text), t);
    check("/diff shows it", /-hello\s+\+changed[^]*\+fresh/.test((t = await r.turn("/diff")).text), t);
    t = await r.turn("/undo");
    check("/undo takes it back", read("README.md") === "hello\n" && !r.has("new.txt"), t);
    t = await r.turn("MARK1 @@say noted");
    check("the model is told, and a turn without changes shows none", r.requests.some((request) => knows(request, "has undone")) && t.text === "noted", t);

    await r.turn("/clear");
    await r.turn("MARK9 @@say another");
    check("/resume lists the earlier session", /@@run/.test((t = await r.turn("/resume")).text) && !/MARK9/.test(t.text), t);
    await r.turn("/resume 1");
    check("/resume continues it", (t = await r.turn("@@recall")).text === "marks=MARK1", t);

    // The rig's wrapper records the protocol through pipes, and a terminal program needs the terminal.
    const program = path.join(r.dir, "bin", r.agent.command);
    fs.rmSync(program);
    fs.symlinkSync(execFileSync("sh", ["-c", 'command -v "$0"', r.agent.command], { encoding: "utf8" }).trim(), program);
    settled[name]?.(r);

    await sayInTerminal(r, name, [path.resolve(bin, "channel"), "attach", "--"], "MARK2", async (request, screen) => {
      check("the terminal has the chat's history", knows(request, "MARK1"), screen);
      check("the chat is told to wait", /open in a terminal/.test((t = await r.turn("@@recall")).text), t);
    });
    const last = () => r.replies().at(-1).text;
    await until(() => last().startsWith("marks="));
    check("the chat goes on with what was said there", last() === "marks=MARK1,MARK2", last());

    if (name === "gemini") return; // It lists no sessions.
    await sayInTerminal(r, name, [program, ...(opening[name] ?? [])], "MARK3");
    t = await r.turn("/resume");
    check("an operator sees the terminal's session, and no chat's twice", /MARK9.*\nFrom the terminal:\n.*\n.resume N/.test(t.text), t);
    await r.turn("/resume 2");
    check("and continues it", (t = await r.turn("@@recall")).text === "marks=MARK3", t);
  },
];
