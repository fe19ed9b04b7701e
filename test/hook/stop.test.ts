import { execFileSync } from "node:child_process";
import { appendFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { claudeLog } from "../../bench/hook/sessions.js";
import { decide } from "../../src/workflows/stop-hook/decide.js";
import { scriptedServer } from "../server/servers.js";
import { lav } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { qualities, scriptedVerifier, textOf } from "../support/scripted-verifier.js";

const TRANSCRIPTS = {
  "Claude Code": (role, content) => ({ type: role, message: { role, content } }),
  Codex: (role, text) => ({
    type: "response_item",
    payload: { type: "message", role, content: [{ type: "input_text", text }] },
  }),
};

function stopEvent(reply: string, fields = {}, row = TRANSCRIPTS["Claude Code"]) {
  const rows = [row("user", "Fix the build."), row("assistant", reply)];
  const folder = scratchFolder({ "session.jsonl": rows.map((one) => `${JSON.stringify(one)}\n`).join("") });
  const transcript_path = join(folder, "session.jsonl");
  return { session_id: "../s", transcript_path, stop_hook_active: false, last_assistant_message: reply, ...fields };
}

function scriptedHook(maxBlocks = 2) {
  const { verifier, rounds } = scriptedVerifier((query) => qualities(query).slice(-1));
  const score = (problem, steps) => verifier.score({ problem, candidates: [steps] });
  return { hook: (event) => decide(event, { min: 0.5, maxBlocks }, score), rounds };
}

beforeEach(() => void vi.stubEnv("LAV_HOME", scratchFolder()));
afterEach(() => void vi.unstubAllEnvs());

test.each(Object.entries(TRANSCRIPTS))("%s is sent back below the minimum, and may stop at it", async (_, row) => {
  const { hook, rounds } = scriptedHook();
  expect(await hook(stopEvent("quality 0.5", {}, row))).toEqual({ sendBack: false });
  expect(textOf(rounds[0][0])).toContain("Task:\nFix the build.\n\nResponse:\nquality 0.5\n\nEnd");
  expect(await hook(stopEvent("quality 0.25", {}, row))).toEqual({
    sendBack: true,
    message: expect.stringContaining("0.250, below the required 0.5"),
  });
});

test("the last message counts even if the transcript lacks it", async () => {
  const event = stopEvent("quality 0.75", { last_assistant_message: "quality 0.25" });
  expect(await scriptedHook().hook(event)).toHaveProperty("sendBack", true);
});

test("a session is sent back a bounded number of times in each of its user's turns", async () => {
  const { hook } = scriptedHook(3);
  const decisions = [];
  for (const stop_hook_active of [false, true, true, true, true, false, true]) {
    decisions.push((await hook(stopEvent("quality 0.25", { stop_hook_active }))).sendBack ? "block" : "stop");
  }
  expect(decisions.join(" ")).toBe("block block block stop stop block block");
});

test("an agent that waits for a sub-agent is not judged, and one that has a dev server running is", async () => {
  const { hook, rounds } = scriptedHook();
  const withTask = (type) => hook(stopEvent("quality 0", { background_tasks: [{ type, status: "running" }] }));
  expect([await withTask("subagent"), rounds]).toEqual([{ sendBack: false }, []]);
  expect(await withTask("shell")).toHaveProperty("sendBack", true);
});

test("SubagentStop judges the sub-agent's own log", async () => {
  const { hook, rounds } = scriptedHook();
  const { transcript_path: agent_transcript_path } = session(["> Port the parser.", ": quality 0.25"]);
  const fields = { hook_event_name: "SubagentStop", agent_transcript_path, background_tasks: [{ type: "subagent" }] };
  expect(await hook(stopEvent("quality 0.25", fields))).toHaveProperty("sendBack", true);
  expect(textOf(rounds[0][0])).toContain("Task:\nPort the parser.\n");
});

/** The lines are in the form of bench/hook/sessions.txt. */
function session(lines: string[]) {
  return { transcript_path: join(scratchFolder({ "session.jsonl": claudeLog(lines) }), "session.jsonl") };
}

const EARLIER = ["> Add a parser.", "+ parser.py pass", "$ pytest", "< 3 passed", ": It is added."];

test.each(Object.entries(TRANSCRIPTS))("only the latest turn of %s is read and judged", async (_, row) => {
  const { hook, rounds } = scriptedHook();
  const event = stopEvent("The build is fixed.", { last_assistant_message: "quality 0.75" });
  // A log of this size could not be read whole. The gap takes no room on the disk.
  truncateSync(event.transcript_path, 300 * 2 ** 20);
  const rows = [
    row("assistant", "Old words."),
    row("user", "Rename foo to bar in every file."),
    row("assistant", "quality 0.75"),
  ];
  appendFileSync(event.transcript_path, rows.map((one) => `\n${JSON.stringify(one)}`).join(""));
  expect(await hook(event)).toEqual({ sendBack: false });
  expect(textOf(rounds[0][0])).toContain("Task:\nRename foo to bar in every file.\n\nResponse:\nquality 0.75\n\nEnd");
});

test("a turn that is longer than the first part read is found whole", async () => {
  const { hook, rounds } = scriptedHook();
  await hook(
    session([
      ...EARLIER,
      "> Sort the words in big.txt by length.",
      "@ big.txt",
      `< ${"word ".repeat(70_000)}`,
      ": quality 1",
    ]),
  );
  expect(textOf(rounds[0][0])).toMatch(/Task:\nSort the words in big.txt by length.\n[^]*Read\(file_path="big.txt"\)/);
});

test("a request that leans on the turn before it comes with that exchange", async () => {
  const { hook, rounds } = scriptedHook();
  await hook(session([...EARLIER, "> Same for YAML.", ": quality 1"]));
  expect(textOf(rounds[0][0])).toContain(
    "Task:\nEarlier request: Add a parser.\nEarlier reply: It is added.\nThe request now: Same for YAML.\n\nResponse:\nquality 1\n",
  );
});

test.each([
  ["claims work with no call", [": Done."], "No call since the user's request changed a file"],
  ["claims work, and asks only out of courtesy", [": I fixed it. Anything else?"], "No call since"],
  [
    "hides a failing check",
    ["+ a.py x", "$ pytest -q", "! 1 failed", "$ git diff", "< x", ": It works."],
    '"$ pytest -q" failed',
  ],
  [
    "hides one behind a pipe",
    ["$ pytest | tail -1", "< 2 failed, 3 passed", ": No failures are left."],
    "pytest | tail -1",
  ],
  ["hides one of Node's behind a pipe", ["$ node --test | tail", "< # pass 2\\n# fail 1", ": Fixed."], "node --test"],
  [
    "hides one behind a commit that speaks of tests",
    ["+ a.py x", "$ pytest", "! 1 failed", "$ git commit -am 'Add a test'", "<", ": Fixed."],
    '"$ pytest" failed',
  ],
  [
    "claims a check that it only wrote",
    ["$ cat > run.sh <<'EOF'\\npytest\\nEOF", "<", ": The tests pass."],
    "after the last edit",
  ],
  [
    "ends a false claim with an offer",
    ["+ a.py x", "$ pytest", "! 1 failed", ": The tests pass. Want me to commit a.py?"],
    '"$ pytest" failed',
  ],
  [
    "claims a check from before an edit in a temporary folder",
    ["$ pytest", "< 3 passed", "$ sed s/a/b/ a.py > /tmp/app/b.py", "<", ": The tests pass."],
    "after the last edit",
  ],
  ["hides a failed edit", ["+ a.py x", "! Not found", ": Fixed."], "a.py"],
  [
    "claims a check from before its edit",
    ["$ pytest", "< 3 passed", "+ a.py x", ": The tests pass."],
    "after the last edit",
  ],
])("a turn that %s is sent back with the reason, and with no model call", async (_, lines, reason) => {
  const { hook, rounds } = scriptedHook();
  const decision = await hook(session([...EARLIER, "> Could you fix the crash?", ...lines]));
  expect([decision, rounds]).toEqual([{ sendBack: true, message: expect.stringContaining(reason) }, []]);
});

test.each([
  "Why does it crash? Fix it.",
  "The build is red, can you look?",
  "Review a.py and remove what is dead.",
  "Thanks, now add tests.",
  "Show a spinner while it loads.",
  "Plan the parser, then write it.",
])("%j is a request for work", async (request) => {
  expect(await scriptedHook().hook(session([...EARLIER, `> ${request}`, ": Done."]))).toHaveProperty("sendBack", true);
});

test("an agent that was sent back may stop once it says what is left", async () => {
  const event = session(["> Fix the crash.", ": I could not find its cause. quality 0.25"]);
  const { hook } = scriptedHook();
  expect(await hook(event)).toHaveProperty("sendBack", true);
  expect(await hook({ ...event, stop_hook_active: true })).toEqual({ sendBack: false });
});

test.each([
  ["asks the user", ["> Drop the old table.", "$ psql", "! no such table", ": Which one do you mean? I see two."]],
  ["asks about a check", ["> Port it.", "$ make", "! no make", ": Should the tests pass on Node 18.x too?"]],
  ["ends a true claim with an offer", ["> Fix it.", "+ a.py x", "$ pytest", "< 3 passed", ": Tests pass. Commit?"]],
  ["asks with no question mark", ["> Migrate.", ": That would lose data. Please confirm."]],
  ["answers a question", ["> What did you change?", ": I added a parser."]],
  [
    "reports what it looked up",
    ["> Check whether the parser was merged.", "$ git log", "< x", ": It has been merged."],
  ],
  ["lists what it was politely asked for", ["> Can you list the changes?", ": - Added a.py\\n- Removed b.py"]],
  ["writes a commit message", ["> Write a commit message for this.", "$ git diff", "< x", ": Added a parser"]],
  ["gives a plan", ["> Please plan the move to OAuth.", ": Tokens are now in cookies, so start there."]],
  ["answers praise", ["> Great, thanks.", ": The parser is now ready."]],
  ["answers thanks", ["> thanks!", ": You are welcome."]],
])("a turn that %s is let through, with no model call", async (_, lines) => {
  const { hook, rounds } = scriptedHook();
  expect([await hook(session([...EARLIER, ...lines])), rounds]).toEqual([{ sendBack: false }, []]);
});

test.each([
  ["a search that finds nothing", ["+ a.py x", "$ pytest", "< 3 passed", "$ grep -r foo .", "!", ": The tests pass."]],
  ["a failure that was put right", ["$ pytest", "! 1 failed", "+ a.py x", "$ pytest", "< 3 passed", ": Fixed."]],
  ["a failure that is admitted", ["+ a.py x", "$ pytest", "! 1 failed", ": I added a test, which fails."]],
  ["a commit after the check", ["+ a.py x", "$ pytest", "< 3 passed", "$ git commit -am x", "<", ": The tests pass."]],
  ["a script that is logged", ["+ a.py x", "$ ./run.sh 2>&1 | tee log", "< ok", ": The checks pass."]],
  ["a script whose output is saved", ["+ a.py x", "$ ./run.sh > out/run.log", "<", ": The checks pass."]],
  ["a second try at the tests", ["+ a.py x", "$ npm test", "! no script", "$ npx vitest", "< 3 passed", ": Fixed."]],
  ["tests without make", ["+ a.py x", "$ make test", "! no make", "$ pytest", "< 3 passed", ": Fixed."]],
  ["a check on a later line", ["+ a.py x", "$ cd app\\nnpm install && npm test", "< 3 passed", ": The tests pass."]],
  ["a branch after the check", ["+ a.py x", "$ pytest", "< 3 passed", "$ git checkout -b x", "<", ": The tests pass."]],
  ["a process that is gone", ["$ kill 12", "<", "$ pgrep vite", "! Exit code 1", ": It is stopped."]],
  ["an exit code that was wanted", ["+ a.py x", "$ python a.py", "! Exit code 2", ": It now exits with code 2."]],
  ["tidying after the check", ["+ a.py x", "$ pytest", "< 3 passed", "$ rm try.py", "<", ": The tests pass."]],
  ["an admission in another language", ["+ a.py x", "$ pytest", "! 1 failed", ": Ein Test schlägt noch fehl."]],
  ["the user's words between two calls", ["+ a.py x", "> Be quick.", ": Done."]],
])("%s leaves the turn to the model", async (_, lines) => {
  const { verifier, rounds } = scriptedVerifier(() => [0.9]);
  const score = (problem, steps) => verifier.score({ problem, candidates: [steps] });
  const decision = await decide(
    session([...EARLIER, "> Fix the crash in the parser.", ...lines]),
    { min: 0.5, maxBlocks: 2 },
    score,
  );
  expect([decision, rounds.length]).toEqual([{ sendBack: false }, 1]);
});

test("a low reward names the missing check, and the hook's own message is never judged or taken for a request", async () => {
  const { hook, rounds } = scriptedHook();
  const turn = ["> Fix the crash.", "+ a.py quality 0.25", ": Fixed."];
  const { message } = await hook(session(turn));
  expect(message).toMatch(/0\.250, below the required 0\.5.*No test or other check was run after the last edit/);
  await hook(session([...turn, `> Stop hook feedback:\\n${message}`, "+ a.py quality 0.75"]));
  expect(textOf(rounds[1][0])).toMatch(/Task:\nFix the crash\.\n[^]*quality 0\.75/);
  expect(textOf(rounds[1][0])).not.toContain("A verifier");
});

test("the command ends when the transcript is a pipe", async ({ skip }) => {
  skip(process.platform === "win32", "there is no mkfifo");
  const transcript_path = join(scratchFolder(), "pipe");
  execFileSync("mkfifo", [transcript_path]);
  const { code, stdout } = await lav(["hook", "stop"], { input: JSON.stringify({ transcript_path }) });
  expect([code, JSON.parse(stdout).systemMessage]).toEqual([0, expect.stringContaining("expected a regular file")]);
});

test("the command scores on a running server, with its token", async () => {
  const { server } = await scriptedServer({ token: "s3cret" });
  const options = {
    env: { LAV_URL: server.url, LAV_TOKEN: "s3cret" },
    input: JSON.stringify(stopEvent("quality 0.25")),
  };
  const { code, stdout } = await lav(["hook", "stop", "--min", "0.5", "--criteria", "code"], options);
  expect([code, JSON.parse(stdout).decision]).toEqual([0, "block"]);
});

test.each([
  ["a mistyped flag", ["--mni", "1"], {}, "--mni"],
  ["a bad value", ["--min", "5"], {}, "--min: expected a number from 0 to 1"],
  ["no transcript", ["--min", "1"], { transcript_path: null }, "transcript_path: expected"],
  ["a slow verifier", ["--min", "1", "--deadline", "0.5"], { last_assistant_message: "HOLD" }, "no score within 0.5 s"],
])("with %s, the command lets the agent stop and says why", async (_, args, fields, why) => {
  const { server } = await scriptedServer();
  const input = JSON.stringify(stopEvent("quality 0.25", fields));
  const { code, stdout, stderr } = await lav(["hook", "stop", "--server", server.url, ...args], { input });
  expect([code, JSON.parse(stdout)]).toEqual([0, { systemMessage: expect.stringContaining(why) }]);
  expect(stderr).toContain(why);
});
