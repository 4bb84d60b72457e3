// The section "chattools": a real agent uses each tool of the chanfleet MCP server.
import fs from "node:fs";
import path from "node:path";
import { codexTool } from "./agents.mjs";
import { until } from "./rig.mjs";

// What each agent calls a tool of that server, towards its model.
const prefixes = {
  claude: "mcp__chanfleet__",
  codex: "mcp__chanfleet__",
  gemini: "mcp_chanfleet_",
  opencode: "chanfleet_",
  copilot: "chanfleet-",
  qwen: "mcp__chanfleet__",
};

export const chattools = (name, check) => [
  { channels: { web: {}, plan: { approvalMode: "plan" } } },
  async (r) => {
    function tool(tool, args) {
      if (name === "codex") return codexTool(prefixes[name] + tool, args);
      if (name !== "qwen") return { name: prefixes[name] + tool, args };
      return [
        { name: "tool_search", args: { query: `select:${prefixes[name]}${tool}` } },
        { name: "tool_call", args: { name: prefixes[name] + tool, arguments: args } },
      ];
    }
    const texts = (channel, from = 0) => r.replies(channel).slice(from).map((m) => m.text).join("\n");
    let count = 0;
    // use has the model make the calls, and returns all that the chat shows until it has answered.
    async function use(calls, channel = "web", meanwhile) {
      const from = r.replies(channel).length;
      r.scripts[`t${++count}`] = calls.flat();
      await r.post(`@@run t${count}`, channel);
      await meanwhile?.(() => texts(channel, from));
      await until(() => /tool said|\/deny|\/retry/.test(JSON.stringify(r.replies(channel).slice(from))), 120000);
      const shown = r.replies(channel).slice(from);
      if (process.env.AGENTS_VERBOSE) console.log(`  > [${channel}]`, JSON.stringify(shown.map((m) => m.text)));
      const asked = !meanwhile && JSON.stringify(shown).includes("/deny");
      if (asked) await r.turn("/cancel", { channel });
      return { text: texts(channel, from), asked, files: JSON.stringify(shown) };
    }

    let t = await use([tool("schedule", { prompt: "@@say tea is ready", in: "2s" })]);
    check("a first turn can set a reminder, unasked", !t.asked && /Added the schedule/.test(t.text), t.text);
    const first = r.requests.find(({ q }) => q.tools.length).q;
    check("the model is told of the tool at once", JSON.stringify(first).includes(`${prefixes[name]}schedule`), first.tools);
    check("the reminder comes", await until(() => /\[loop \w+\]\s+tea is ready/.test(texts("web"))), texts("web"));

    t = await use([tool("send_message", { text: "from the plan channel" })], "plan");
    check("a plan channel has the tools", !t.asked && /^from the plan channel/m.test(t.text), t.text);

    // Two later sessions have been opened in the same folder by now.
    fs.writeFileSync(path.join(r.ws, "report.txt"), "figures\n");
    t = await use([
      tool("send_message", { text: "half done" }),
      tool("send_file", { path: "report.txt" }),
      tool("remember", { note: "We deploy on Tuesdays" }),
      tool("schedule", { prompt: "Check the build", cron: "0 9 29 2 *" }),
      tool("list_schedules", {}),
    ]);
    check("no tool needs approval", !t.asked, t.text);
    check("send_message reaches its own chat alone", /^half done/m.test(t.text) && !texts("plan").includes("half done"), t.text);
    check("send_file sends the file", t.files.includes("report.txt"), t.files);
    check("remember keeps a note", /Kept as note 1/.test(t.text), t.text);
    check("list_schedules lists it", /tool said.*Check the build/s.test(t.text), t.text);
    const id = t.text.match(/schedule (\w{8})/)?.[1];

    t = await use([tool(name === "gemini" ? "ask_question" : "ask_user", { question: "Which database?", options: ["Postgres", "SQLite"] })], "web", async (shown) => {
      if (await until(() => shown().includes("Which database?"))) await r.post("SQLite");
      await until(() => shown().includes("tool said"));
    });
    check("ask_user returns the answer", /tool said.*answered: SQLite/s.test(t.text), t.text);

    await r.stop();
    await r.start();
    t = await use([tool("cancel_schedule", { id })]);
    check("after a restart, the session has its tools and its schedule", !t.asked && /Cancelled the schedule/.test(t.text), t.text);
  },
];
