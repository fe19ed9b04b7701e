import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vitest/config";

/** A test gets the addon or a model through one of these helpers. */
const MODEL_HELPERS = /support\/(models|real-verifier|tiny-models)\.js|\btinyVision/;

/** With its default heap, Node spends a sixth of these tests' time collecting garbage. */
const ROOMY_HEAP = ["--max-semi-space-size=64", "--initial-old-space-size=1024"];

const folder = join(import.meta.dirname, "test");
const tests = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".test.ts"));

function projectOf(path: string): string {
  const [, slowSuite] = /(?:^|\.)(e2e|install)\b/.exec(path) ?? [];
  return slowSuite ?? (MODEL_HELPERS.test(readFileSync(join(folder, path), "utf8")) ? "model" : "no-model");
}

export default defineConfig({
  test: {
    // Tests run each model on one thread: llama.cpp's threads spin while they wait, and collapse on a busy machine.
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 600_000,
    setupFiles: "test/support/clean-up.ts",
    projects: ["no-model", "model", "e2e", "install"].map((name) => ({
      extends: true,
      test: {
        name,
        // Loading the source again for each file would take longer than these tests do. The addon loads once for a process.
        isolate: name !== "no-model",
        execArgv: name === "no-model" ? ROOMY_HEAP : [],
        include: tests.filter((path) => projectOf(path) === name).map((path) => `test/${path.replaceAll("\\", "/")}`),
      },
    })),
  },
});
