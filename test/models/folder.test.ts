import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { catalogueEntry } from "../../src/models/catalogue.js";
import { modelPath, modelsPath, readDefault } from "../../src/models/folder.js";
import { importModel } from "../../src/models/import.js";
import { install, removeModel } from "../../src/models/install.js";
import { listModels } from "../../src/models/list.js";
import { resolveModel, useModel } from "../../src/models/resolve.js";
import { lavInProcess } from "../cli/in-process.js";
import { scratchFolder } from "../support/scratch.js";
import { emptyHome, modelBytes } from "./fixtures.js";

const offline = { offline: true };
const ownFile = async (name: string) => join(scratchFolder({ [name]: await modelBytes() }), name);

function installAs(name: string, watcher = {}) {
  const make = async (draft: string) => {
    writeFileSync(join(draft, "weights.gguf"), await modelBytes());
    return { origin: name, weights: "weights.gguf" };
  };
  return install(name, { accepts: () => true, make }, watcher);
}

beforeEach(() => void emptyHome());

test("the first verifier of text becomes the default, and only `use` changes it", async () => {
  const notices: string[] = [];
  for (const name of ["smollm2-135m", "smolvlm-256m", "smollm2-1.7b", "qwen3.5-4b"]) {
    await installAs(name, { onNotice: (line) => notices.push(line) });
  }
  expect(notices).toEqual(["smollm2-1.7b is now the default model. Change it with `lav models use`."]);
  expect((await resolveModel(undefined, offline)).name).toBe("smollm2-1.7b");
  await useModel("SmolLM2-135M", offline);
  expect((await resolveModel(undefined, offline)).caveat).toContain("smollm2-135m is for tests, and cannot judge");
  await expect(useModel("nothing", offline)).rejects.toThrow('found "nothing"');
  expect(readDefault()).toBe("smollm2-135m");
  await removeModel("smollm2-135m", {});
  expect(readDefault()).toBeUndefined();
  expect(existsSync(modelPath("smollm2-135m"))).toBe(false);
});

test("an imported GGUF stays where it is, and outlives its name", async () => {
  const path = await ownFile("My Judge (v2).gguf");
  expect((await importModel(path, {})).name).toBe("my-judge-v2");
  expect((await resolveModel("my-judge-v2", offline)).path).toBe(path);
  await expect(removeModel(path, {})).rejects.toThrow("expected an installed model's name (my-judge-v2)");
  await removeModel("my-judge-v2", {});
  expect(readFileSync(path)).toEqual(await modelBytes());
});

test("an import takes no name that is in use, and none that leaves the folder", async () => {
  await importModel(await ownFile("judge.gguf"), {});
  const other = await ownFile("judge.gguf");
  await expect(importModel(other, {})).rejects.toThrow("The name judge is taken by");
  await expect(importModel(other, { name: "qwen3.5-4b" })).rejects.toThrow("taken by a catalogue model");
  await expect(importModel(other, { name: "folder.json" })).rejects.toThrow("exists, and is not an installed model");
  await expect(importModel(other, { name: "../up" })).rejects.toMatchObject({
    path: ["name"],
    problem: expect.stringContaining("expected up to 64 letters"),
  });
  await expect(removeModel("..", {})).rejects.toMatchObject({ name: "InputError" });
});

test("a model with a damaged manifest is listed and can be removed", async () => {
  await installAs("judge");
  writeFileSync(join(modelPath("judge"), "model.json"), "{");
  await expect(resolveModel("judge", offline)).rejects.toThrow("lav models remove judge");
  expect(listModels().at(-1)).toMatchObject({ name: "judge", summary: expect.stringContaining("is damaged") });
  await removeModel("judge", {});
  expect(existsSync(modelPath("judge"))).toBe(false);
});

test("a catalogue model has its entry's origin and caveat, whatever its size", async () => {
  await installAs("granite-3.3-2b");
  const entry = catalogueEntry("granite-3.3-2b")!;
  const { profile, decisiveMargin } = entry;
  const model = await resolveModel("granite-3.3-2b", offline);
  expect(model).toMatchObject({ origin: { name: "granite-3.3-2b" }, profile, decisiveMargin });
  expect(model.caveat?.split(". ")[0]).toBe(entry.caveat && `granite-3.3-2b ${entry.caveat}`);
});

test("a folder of a newer format is refused, and left as it is", async () => {
  await installAs("judge");
  writeFileSync(modelsPath("folder.json"), '{ "format": 2 }');
  for (const attempt of [() => resolveModel("judge", offline), () => removeModel("judge", {}), () => installAs("b")]) {
    await expect(attempt()).rejects.toThrow("expected format 1, found 2, from a newer release");
  }
  expect(existsSync(modelPath("judge"))).toBe(true);
});

test("the commands import, list, choose and remove", async () => {
  const path = await ownFile("judge.gguf");
  expect(await lavInProcess(["models", "import", path, "--name", "Mine"])).toEqual({
    code: 0,
    stdout: `mine is ready: ${path}\n`,
    stderr: "mine is now the default model. Change it with `lav models use`.\n",
  });
  expect((await lavInProcess(["models"])).stdout).toMatch(/^mine +default +From .*judge\.gguf$/m);
  expect((await lavInProcess(["models", "use", path])).stdout).toBe(`The default model is ${path}.\n`);
  expect((await lavInProcess(["models", "remove", "mine"])).stdout).toBe("Removed mine.\n");
  const { models } = JSON.parse((await lavInProcess(["models", "list", "--json"])).stdout);
  expect(models.filter((model) => model.installed || model.default).map(({ name }) => name)).toEqual([path]);
});

test.each([
  [["pull", "nothing"], 2, 'found "nothing"'],
  [["pull", "smollm2-135m", "--quant", "Q9"], 2, "--quant: expected one of Q4_0,"],
  [["pull", "qwen3.5-4b", "--quant", "Q8_0"], 2, "lav models pull hf:unsloth/Qwen3.5-4B-GGUF:Q8_0"],
  [["pull", "smollm2-135m"], 1, "offline mode forbids it"],
])("with LAV_OFFLINE, lav models %j exits %i", async (args, code, message) => {
  expect(await lavInProcess(["models", ...args], { env: { LAV_OFFLINE: "1" } })).toEqual({
    code,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
