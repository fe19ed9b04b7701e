import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lavInProcess } from "../cli/in-process.js";
import { scratchFolder } from "../support/scratch.js";
import { answerTo, queries } from "./stand-in.js";
import { askStore, storeOf } from "./stores.js";

async function json(args: string[], env?: Record<string, string>) {
  const { code, stdout, stderr } = await lavInProcess(["store", ...args, "--json"], { env });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}

test("stats of the default store, which it does not create", async () => {
  const LAV_HOME = scratchFolder();
  const folder = join(LAV_HOME, "store");
  expect(await json(["stats"], { LAV_HOME })).toEqual({ folder, format: 1, entries: 0, damaged: 0, bytes: 0 });
  expect(existsSync(folder)).toBe(false);
});

test("merge adds what is lacking", async () => {
  const folder = await storeOf(queries(10));
  const sources = [await storeOf(queries(1200)), await storeOf(queries(5, 1198)), folder];
  expect(await json(["merge", ...sources, "--store", folder])).toEqual({
    folder,
    added: 1193,
    alreadyPresent: 10 + 2 + 1203,
    damaged: 0,
  });
  expect((await lavInProcess(["store", "stats", "--store", folder])).stdout).toContain(`1,203 entries in ${folder} (`);
  expect(await askStore(folder, queries(1203))).toMatchObject({ answers: queries(1203).map(answerTo), rounds: [] });
});

test("clear deletes only the store's files", async () => {
  const folder = await storeOf(queries(3));
  for (const name of ["data.mdb", "notes.txt"]) writeFileSync(join(folder, name), "mine");
  const freedBytes = statSync(join(folder, "scores.mdb")).size;
  expect(await json(["clear", "--store", folder])).toEqual({ folder, freedBytes });
  expect(readdirSync(folder).sort()).toEqual(["data.mdb", "notes.txt"]);
});

test.each([
  [["merge", "missing", "--store", "new"], 2, "missing: expected a store's folder, found no scores.mdb in it"],
  [["clear", "--store", "file"], 2, 'store: expected a folder, found "file"'],
  [["clear", "--store", ""], 2, 'store: expected a folder, found ""'],
  [["stats", "--store", "broken"], 1, "broken: The score store seems damaged"],
])("lav store %j fails", async (args, code, cause) => {
  const cwd = scratchFolder({ file: "mine", "broken/scores.mdb": "garbage" });
  expect(await lavInProcess(["store", ...args], { cwd })).toEqual({
    code,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});
