import { expect, test } from "vitest";
import { resolveCriteria } from "../../src/prompt/criteria.js";
import { lavInProcess } from "../cli/in-process.js";
import { scratchFolder } from "../support/scratch.js";

const MINE = "\ufeff## Ground Truth Note\r\nA note.\r\n## Criteria\r\n### Style\r\nIs it \x1b[31mtidy?\r\n";

test("the built-in sets are listed from any folder", async () => {
  const { sets } = JSON.parse((await lavInProcess(["criteria", "--json"], { cwd: scratchFolder() })).stdout);
  expect(Object.fromEntries(sets.map(({ name, criteria }) => [name, criteria.map(({ id }) => id)]))).toEqual({
    code: ["correctness"],
    general: ["correctness"],
    instructions: ["quality"],
    maths: ["final_answer"],
    maths_solve: ["final_answer"],
    medagentbench: ["query", "consistency", "structure"],
    robot: ["completion"],
    sql: ["answers_question"],
    swe_bench: ["root_cause", "code_review", "verification"],
    terminal_bench: ["specification", "output_match", "error_signals"],
  });
});

test("changing a built-in set that was read does not change the next reading", async () => {
  (await resolveCriteria("general")).criteria.pop();
  expect((await resolveCriteria("general")).criteria).toHaveLength(1);
});

test("the default is general", async () => {
  expect(await resolveCriteria(undefined)).toEqual(await resolveCriteria("general"));
});

test.each(["medagentbench", "robot", "swe_bench", "terminal_bench", "criteria/TEMPLATE.md"])(
  "each criterion of %s is short, and ends in a question about the response",
  async (name) => {
    for (const { description } of (await resolveCriteria(name)).criteria) {
      expect(description.split(" ").length).toBeLessThanOrEqual(60);
      expect(description).toMatch(/\. (Does|Is) the response [^.]+\?$/);
    }
  },
);

test.each(["mine", "mine.md", "criteria/mine.md", "here.md"])("%s is found, and shown without escapes", async (set) => {
  const cwd = scratchFolder({ "criteria/mine.md": MINE, "here.md": MINE });
  const stdout = "Ground Truth Note\nA note.\n\nStyle {#style weight=1}\nIs it tidy?\n";
  expect(await lavInProcess(["criteria", set], { cwd })).toEqual({ code: 0, stdout, stderr: "" });
});

test("a user's file wins over the built-in set of its name, which is still listed", async () => {
  const cwd = scratchFolder({ "criteria/general.md": MINE });
  const shown = async (...set: string[]) =>
    JSON.parse((await lavInProcess(["criteria", ...set, "--json"], { cwd })).stdout);
  expect((await shown("general")).criteria).toMatchObject([{ id: "style" }]);
  expect((await shown()).sets[1]).toMatchObject({ name: "general", criteria: [{ id: "correctness" }] });
});

test("what --json prints is a criteria file", async () => {
  const { stdout } = await lavInProcess(["criteria", "criteria/TEMPLATE.md", "--json"]);
  const folder = scratchFolder({ "saved.json": stdout });
  expect(await resolveCriteria(`${folder}/saved.json`)).toStrictEqual(await resolveCriteria("criteria/TEMPLATE.md"));
});

test.each([
  ["terminal-bench", /found "terminal-bench"\nThe built-in names are .*terminal_bench/],
  ["./missing.md", /^error: .*missing\.md/],
  ["empty.md", /^error: empty\.md: expected "### Name" headings/],
])("%s is bad input", async (set, cause) => {
  const cwd = scratchFolder({ "empty.md": "" });
  expect(await lavInProcess(["criteria", set], { cwd })).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(cause),
  });
});
