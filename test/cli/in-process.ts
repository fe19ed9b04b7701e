// Runs a command line inside the test's process, which is much quicker than starting `lav`.
import { Readable } from "node:stream";
import { vi } from "vitest";
import { runCommandLine } from "../../src/cli/program.js";
import type { Backend } from "../../src/core/backend.js";
import * as open from "../../src/verifier/open.js";

interface Options {
  cwd?: string;
  env?: Record<string, string>;
  input?: string | Uint8Array | Readable;
  /** Stands in for the model that the flags name. */
  backend?: Backend;
  onOutput?: (text: string) => void;
}

export async function lavInProcess(args: string[], options: Options = {}) {
  const { cwd = ".", env = {}, input = "", backend, onOutput } = options;
  const printed = { stdout: "", stderr: "" };
  const capture = (name: keyof typeof printed) =>
    vi.spyOn(process[name], "write").mockImplementation((text, done) => {
      printed[name] += text;
      if (name === "stdout") onOutput?.(String(text));
      if (typeof done === "function") done();
      return true;
    });
  const stdin = input instanceof Readable ? input : Readable.from([Buffer.from(input)], { objectMode: false });
  const spies = [
    capture("stdout"),
    capture("stderr"),
    vi.spyOn(process, "stdin", "get").mockReturnValue(stdin as never),
  ];
  const before = process.cwd();
  const envBefore = Object.keys(env).map((name) => [name, process.env[name]]);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  if (backend) spies.push(vi.spyOn(open, "openBackend").mockResolvedValue(backend));
  process.chdir(cwd);
  try {
    await runCommandLine(args);
    return { code: process.exitCode ?? 0, ...printed };
  } finally {
    process.chdir(before);
    process.exitCode = undefined;
    for (const [name, value] of envBefore) vi.stubEnv(name, value);
    for (const spy of spies) spy.mockRestore();
  }
}

export const jsonLines = (text: string) => text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
