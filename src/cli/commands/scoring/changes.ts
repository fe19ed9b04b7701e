// What `lav best-of`, and `lav select` on branches and worktrees, do with their flags.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { type ChangeOptions, type ChangesResult, SELECT_CHANGES_OPTIONS } from "../../../api/changes.js";
import { operationOptions } from "../../../api/schemas.js";
import { validate } from "../../../api/validate.js";
import type { Diagnostic } from "../../../core/diagnostic.js";
import { badInput, InputError, invalid } from "../../../core/errors.js";
import type { Watcher } from "../../../core/progress.js";
import { runFolderAt } from "../../../git/kept-runs.js";
import { isLinkedWorktree, isWorktree } from "../../../input/folders.js";
import type { LazyVerifier } from "../../../library/verifier.js";
import { withModel } from "../../flags/model.js";
import { blamed, describeInCall } from "../../flags/names.js";
import { commandCallFor } from "../../flags/command-call.js";
import { type Flags, optionsFromFlags } from "../../flags/shared.js";
import { checkOutputs, present } from "../../terminal/present.js";
import { warn } from "../../terminal/print.js";
import { withCleanup } from "../../terminal/watch.js";
import { hooksFor, showDryRun } from "./call.js";

type Call = (verifier: LazyVerifier, options: ChangeOptions) => Promise<ChangesResult>;

export async function runChanges(
  kind: "select" | "best-of",
  flags: Flags,
  watcher: Required<Watcher>,
  call: Call,
): Promise<void> {
  await checkOutputs(flags, []);
  const request = await commandCallFor("select", [], flags, watcher.signal);
  const { fields } = request;
  const makeCall = async (verifier: LazyVerifier, hooks: object): Promise<ChangesResult> => {
    try {
      // A task file may hold only the fields of `select`, so it can never name a command to run.
      validate(operationOptions.select.partial(), fields);
      return await call(verifier, { ...fields, ...hooks, min: flags.min });
    } catch (error) {
      throw error instanceof InputError && request.files.has(String(error.path?.[0])) ? blamed(error, request) : error;
    }
  };
  if (flags.dryRun) return showDryRun(flags, watcher, (verifier) => makeCall(verifier, { signal: watcher.signal }));
  await withModel(flags, watcher, async ({ verifier, calls, hooks }) => {
    const found: Diagnostic[] = [];
    const onWarning = (warning: Diagnostic): void => void found.push(warning);
    const result = await withCleanup(() => makeCall(verifier, { ...hooksFor(hooks, flags), onWarning }));
    const { task, gate } = result;
    // The attempts of a kept run go by their patches' paths.
    const candidates = result.changes.map(({ name, patch }, index) => ({
      name: name === patch ? basename(name) : name,
      steps: task?.candidates[index]!.steps ?? [],
    }));
    // An empty change has a concern that says so.
    const origins = { ...request, runs: candidates.map(({ name }) => name) };
    result.warnings = found.filter(({ kind }) => kind !== "empty").map((one) => describeInCall(one, origins));
    const json = fields.details ? result : { ...result, details: undefined, shown: undefined, task: undefined };
    const reference = fields.reference as string | undefined;
    const { caveat } = (await calls.backend()).model;
    await present({ kind, result, task: { problem: "", ...task, candidates, reference }, gate, caveat }, flags, json);
  });
}

/** The refs and worktrees that the command names. There are none if its candidates are run files. */
export function gitSources(paths: string[], flags: Flags): string[] {
  const given = optionsFromFlags(SELECT_CHANGES_OPTIONS, flags);
  const [gitFlag] = Object.keys(given);
  if (gitFlag && flags.batch !== undefined) throw badInput(gitFlag, "cannot be used with --batch");
  const found = paths.map((path) => {
    if (paths.length === 1 && runFolderAt(path)) return [path];
    if (!isWorktree(path)) return worktreesOf(path);
    // A folder of run files may itself be a repository, so a clone that is named alone needs a git flag.
    return gitFlag || paths.length > 1 || isLinkedWorktree(path) ? [path] : [];
  });
  const sources = [...found.flat(), ...(given.git ?? [])];
  if (flags.batch !== undefined || (sources.length === 0 && !gitFlag)) return [];
  const other = paths.find((_, index) => found[index]?.length === 0);
  if (sources.length > 0 && other === undefined) return sources;
  const fix = "Name branches or commits after --git, and an agent's log after --log.";
  throw invalid(gitFlag ?? "candidates", "candidates that are all git refs or worktrees", other, fix);
}

function worktreesOf(folder: string): string[] {
  let entries: string[];
  try {
    entries = readdirSync(folder).flatMap((name) => (name.startsWith(".") ? [] : [join(folder, name)]));
  } catch {
    // The reader of run files says why.
    return [];
  }
  const worktrees = entries.sort().filter(isWorktree);
  const others = entries.filter((entry) => !worktrees.includes(entry));
  if (worktrees.length > 0 && others.length > 0) warn(`Left out, because they are not worktrees: ${others.join(", ")}`);
  return worktrees;
}
