// Gathers a call's fields from flags, files and runs. Flags win over a task, and a task wins over a settings file.
import { basename } from "node:path";
import { OPERATIONS } from "../../api/operations.js";
import { SCORING_OPTIONS } from "../../api/settings.js";
import { field, formatPath, phrase } from "../../core/diagnostic.js";
import { badInput, InputError, invalid } from "../../core/errors.js";
import { nameOf, readJson, readText } from "../../core/files.js";
import type { Fields } from "../../core/json.js";
import type { Run } from "../../input/run.js";
import { resolveCriteria } from "../../prompt/criteria.js";
import { type CallName, candidateFields, folderOf, readTaskFile, type TaskFile } from "../../task/files.js";
import { candidatesIn, type Task, taskIn } from "../../task/task.js";
import { optionsFromFlags, without } from "./from-tables.js";
import type { Flags } from "./shared.js";
import type { Origins } from "./names.js";
import { mergeSettings, readSettings, type SettingLayers } from "./settings.js";

/** One call, before the library has checked it. */
export interface CommandCall extends Origins {
  command: CallName;
  fields: Fields;
  task: Task;
  /** What tables call the candidates: their names, or else their paths in the task. */
  names: string[];
  /** The candidates as a task file wrote them. */
  written: unknown[];
}

/** What the flags say about a call, with the files that they name already read. */
export interface CallFlags {
  command: CallName;
  fields: Fields;
  images: string[];
  settings: SettingLayers;
}

/** The call of a command that has `runs`, a `--task` file, or both. */
export async function commandCallFor(
  command: CallName,
  runs: Run[],
  flags: Flags,
  signal: AbortSignal,
): Promise<CommandCall> {
  const fromFlags = await readCallFlags(command, flags);
  const { task: path, format, frames } = flags;
  if (path === undefined) return mergeCall(fromFlags, undefined, runs);
  const options = { folder: folderOf(path), format, frames, signal };
  const file = await readTaskFile(await readJson(path, { strict: true }), nameOf(path), command, options);
  return mergeCall(fromFlags, file, runs);
}

export async function readCallFlags(command: CallName, flags: Flags): Promise<CallFlags> {
  if (flags.problem !== undefined && flags.problemFile !== undefined) {
    throw new InputError("INVALID_INPUT", "problem: give --problem or --problem-file, not both");
  }
  const textIn = async (path?: string): Promise<string | undefined> => path && (await readText(path)).trim();
  const fields = Object.entries({
    ...optionsFromFlags(without(OPERATIONS[command].options, SCORING_OPTIONS), flags),
    problem: flags.problem ?? (await textIn(flags.problemFile)),
    reference: flags.reference ?? (await textIn(flags.referenceFile)),
    criteria: flags.criteria === undefined ? undefined : await resolveCriteria(flags.criteria),
    checkpoints: flags.checkpoints,
  }).filter(([, value]) => value !== undefined);
  const settings = await readSettings(flags);
  return { command, fields: Object.fromEntries(fields), images: flags.image ?? [], settings };
}

/** `runs` come from the command's arguments, and are named after their files. */
export function mergeCall(fromFlags: CallFlags, file?: TaskFile, runs: Run[] = []): CommandCall {
  const { command } = fromFlags;
  const others = Object.entries(file?.fields ?? {}).filter(([name]) => !Object.hasOwn(SCORING_OPTIONS, name));
  const fields: Fields = {
    ...Object.fromEntries(others),
    ...mergeSettings(fromFlags.settings, file),
    ...fromFlags.fields,
    images: [file?.fields.images ?? [], fromFlags.images].flat(),
  };
  if (runs.length > 0) {
    const [[twice] = []] = candidatesIn(fields);
    if (twice) throw badInput(twice.slice(0, 1), "given both as files and in --task");
    if (command === "compare" && runs.length !== 2) throw invalid("compare", "two runs", runs.length);
    Object.assign(fields, candidateFields(command, runs));
  }
  const task = taskIn(fields);
  if (runs.length > 0 && task.problem === undefined) throw noProblemIn(runs);
  const names = candidatesIn(fields).map(([path], index) => task.candidates[index]?.name ?? formatPath(path));
  const shortNames = names.map((name) => basename(name));
  return {
    command,
    fields,
    task,
    names: runs.length > 0 && new Set(shortNames).size === names.length ? shortNames : names,
    written: file?.written ?? [],
    runs: runs.length > 0 ? names : [],
    files: filesOfFields(fromFlags, file, runs.length > 0),
  };
}

function noProblemIn(runs: Run[]): InputError {
  const mayBeTasks = runs.every(({ name = "", format }) => format === "text" && /\.jsonl?$/i.test(name));
  const hint = mayBeTasks ? " A task file goes after --task, and a file of many tasks after --batch." : "";
  const fix = phrase`Give it with ${field("problem")} or ${field("problemFile")}.${hint}`;
  return badInput("problem", "the runs do not state the task", fix);
}

/** For each field, the file that an error about it should name: the one that sets it, or that ought to have. */
function filesOfFields(fromFlags: CallFlags, task: TaskFile | undefined, hasRuns: boolean): Map<string, string> {
  const files = new Map<string, string>();
  const { file } = fromFlags.settings;
  if (file) for (const name of Object.keys(file.fields)) files.set(name, file.source);
  if (task) {
    const needed = "minSteps" in task.fields || "patience" in task.fields ? ["stopBelow"] : [];
    const required = hasRuns ? [] : ["problem", "candidates", "a", "b", "steps"];
    for (const name of [...Object.keys(task.fields), ...needed, ...required]) files.set(name, task.source);
  }
  for (const name of Object.keys({ ...fromFlags.fields, ...fromFlags.settings.flags })) files.delete(name);
  if (fromFlags.images.length > 0) files.delete("images");
  return files;
}
