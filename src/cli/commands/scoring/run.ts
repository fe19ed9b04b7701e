// What `lav select`, `compare`, `score` and `track` do with their arguments.
import { extname, resolve } from "node:path";
import { share } from "../../../api/schema-parts.js";
import { validate } from "../../../api/validate.js";
import { badInput, InputError, invalid } from "../../../core/errors.js";
import { LIMITS, tooLarge } from "../../../core/limits.js";
import type { Watcher } from "../../../core/progress.js";
import { nameOf } from "../../../core/files.js";
import { listRuns, readRun } from "../../../input/read-run.js";
import type { Run } from "../../../input/run.js";
import { type CallName, withLog } from "../../../task/files.js";
import { checkOutputs, present } from "../../terminal/present.js";
import { hooksFor, makeCall, showDryRun, taskWarnings } from "./call.js";
import type { Flags } from "../../flags/shared.js";
import { withModel } from "../../flags/model.js";
import { commandCallFor } from "../../flags/command-call.js";
import { warnOnce } from "../../terminal/print.js";

const RUN_FIELDS = { select: "candidates", compare: "a and b", score: "candidates", track: "steps" };

/** `paths` are runs, or folders of them. */
export async function runCall(
  command: CallName,
  paths: string[],
  flags: Flags,
  watcher: Required<Watcher>,
): Promise<void> {
  const { signal } = watcher;
  const { batch } = flags;
  validate(share.optional(), flags.min, "min");
  if (batch !== undefined) {
    if (paths.length > 0) throw invalid("batch", "no run files beside it", paths[0]);
    return (await import("./batch.js")).scoreBatch(command, batch, flags, watcher);
  }
  if (flags.follow) return (await import("./follow.js")).follow(paths, flags, watcher);
  if (paths.length === 0 && flags.task === undefined) throw noRunsGiven(command);
  const runs = await (command === "track" ? readTracked : readRuns)(paths, flags, signal);
  const request = await commandCallFor(command, runs, flags, signal);
  taskWarnings(request).forEach(warnOnce);
  if (flags.dryRun) {
    return showDryRun(flags, watcher, async (verifier) => {
      return (await makeCall(verifier, request, { signal })).report.result;
    });
  }
  const { report, json, caveat } = await withModel(flags, watcher, async ({ verifier, calls, hooks }) => ({
    ...(await makeCall(verifier, request, hooksFor(hooks, flags), flags.min)),
    caveat: (await calls.backend()).model.caveat,
  }));
  await present({ ...report, caveat }, flags, json);
}

function noRunsGiven(command: CallName): InputError {
  const fix =
    command === "track"
      ? "Name a run file or a --task file, or read them from standard input with --follow."
      : "Name run files, or a --task file that has them.";
  return badInput(RUN_FIELDS[command], "none were given", fix);
}

/** For `track`, a folder is one run of frames. */
async function readTracked(paths: string[], flags: Flags, signal: AbortSignal): Promise<Run[]> {
  await checkOutputs(flags, paths);
  const [path] = paths;
  if (path === undefined) return [];
  const { format, frames, episode, camera } = flags;
  const run = await readRun(path, { format, frames, episode, camera, signal });
  if (run.format === "text" && run.steps[0]?.events[0]?.text.includes("\n")) {
    run.warnings.push("A text is one step. To score after each line, pipe it to lav track --follow");
  }
  return [{ ...run, name: nameOf(path) }];
}

const PATCH_FILE = /\.(patch|diff)$/i;
const LOG_FILE = /\.(log|json|jsonl|ndjson|traj)$/i;

/** `paths` are runs, or folders of them. This also checks that no output of the command would replace one. */
async function readRuns(paths: string[], flags: Flags, signal: AbortSignal): Promise<Run[]> {
  const listed = await runFiles(paths, flags);
  const logOf = flags.log
    ? new Map<string, string>()
    : logsBesidePatches(listed.filter((file) => !paths.includes(file)));
  const logs = new Set(logOf.values());
  const files = listed.filter((file) => !logs.has(file));
  await checkOutputs(flags, listed);
  const given = await readLogs(files.length, flags, signal);
  const runs: Run[] = [];
  for (const [index, file] of files.entries()) {
    const sibling = logOf.get(file);
    const log = sibling === undefined ? given[index] : await readRun(sibling, { signal });
    const run = await readRun(file, { frames: flags.frames, format: flags.format, signal });
    runs.push(withLog({ ...run, name: nameOf(file) }, log));
  }
  // A task's own file or a README, in a folder of logs, would be ranked with them.
  if (runs.some(({ format }) => format !== "text")) {
    for (const { name = "", format, warnings } of runs) {
      if (format !== "text" || warnings.length > 0 || paths.includes(name)) continue;
      warnings.push("It is only a text, unlike the other runs. If it is no candidate, leave it out");
    }
  }
  return runs;
}

/** The logs that `--log` names, which are none or one for each of `count` candidates. */
async function readLogs(count: number, { log: paths }: Flags, signal: AbortSignal): Promise<Run[]> {
  if (!paths) return [];
  if (paths.length !== count) throw invalid("log", `one for each of the ${count} candidates`, paths.length);
  const logs: Run[] = [];
  for (const path of paths) logs.push(await readRun(path, { signal }));
  return logs;
}

/** The command's own files may lie in a folder of runs, and are left out. */
async function runFiles(paths: string[], flags: Flags): Promise<string[]> {
  const { problemFile, referenceFile, task, criteria, settings, calibration, readout, log = [] } = flags;
  const inputs = [problemFile, referenceFile, task, criteria, settings, calibration, readout, ...log];
  const named = [...inputs, flags.trace, flags.report, flags.csv, flags.markdown, flags.junit];
  const own = new Set(named.flatMap((path) => (typeof path === "string" && path !== "-" ? [resolve(path)] : [])));
  const listed = await listRuns(paths);
  const files = listed.filter((file) => paths.includes(file) || !own.has(resolve(file)));
  if (files.length > LIMITS.candidates) throw tooLarge("candidates", LIMITS.candidates, "runs", files.length);
  if (listed.length > 0 && files.length === 0) {
    throw invalid({ source: paths.join(", ") }, "runs besides the files that flags name", undefined);
  }
  return files;
}

/** In a folder, `a.log` and `a.patch` are one attempt. This maps each such patch to its log. */
function logsBesidePatches(files: string[]): Map<string, string> {
  const stemOf = (file: string): string => file.slice(0, -extname(file).length);
  const logs = new Map(files.filter((file) => LOG_FILE.test(file)).map((file) => [stemOf(file), file]));
  const patches = files.filter((file) => PATCH_FILE.test(file) && logs.has(stemOf(file)));
  return new Map(patches.map((patch) => [patch, logs.get(stemOf(patch))!]));
}
