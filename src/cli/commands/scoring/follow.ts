// `lav track --follow`: scores an agent's steps as they arrive on standard input.
import { addAbortSignal } from "node:stream";
import { setTimeout } from "node:timers/promises";
import type { Step } from "../../../api/inputs.js";
import type { CallOptions, TrackerOptions } from "../../../api/call-options.js";
import type { Update } from "../../../api/results.js";
import { trackerOptions } from "../../../api/schemas.js";
import { validate } from "../../../api/validate.js";
import type { Tracker } from "../../../api/verifier.js";
import { aborted, badInput } from "../../../core/errors.js";
import type { Watcher } from "../../../core/progress.js";
import { readLines } from "../../../core/files.js";
import { LiveRun } from "../../../input/logs/live-run.js";
import { stopRuleFor } from "../../../scoring/calibration.js";
import { type Statement, taskOf } from "../../../task/task.js";
import { readChoices } from "../../../verifier/plan.js";
import { stopMessage } from "../../../workflows/gates.js";
import { blamed } from "../../flags/names.js";
import type { Flags } from "../../flags/shared.js";
import { type Model, withModel } from "../../flags/model.js";
import { commandCallFor } from "../../flags/command-call.js";
import { curveLine } from "../../../report/render/terminal.js";
import { EXIT } from "../../terminal/exit.js";
import { checkOutputs } from "../../terminal/present.js";
import { notice, print, printJson, warnOnce } from "../../terminal/print.js";

/** When input stops for this long, a step that looks complete is scored without waiting for the next one. */
const PAUSE_MS = 300;

export async function follow(paths: string[], flags: Flags, watcher: Required<Watcher>): Promise<void> {
  if (paths.length > 0 || Object.values(flags).includes("-")) {
    throw badInput("follow", "reads its steps from standard input, and cannot go with a run file or another use of -");
  }
  await checkOutputs(flags, []);
  const request = await commandCallFor("track", [], flags, watcher.signal);
  const last = await withModel(flags, watcher, (model) =>
    printUpdates(model, request.fields, flags, watcher.signal),
  ).catch((error: unknown) => {
    throw blamed(error, request);
  });
  if (!last.stop) return;
  notice(stopMessage(last.step));
  process.exitCode = EXIT.gateNotMet;
}

/** Gives the last update. */
async function printUpdates(model: Model, options: CallOptions, flags: Flags, signal: AbortSignal): Promise<Update> {
  // The options are checked now, since an agent may take minutes over its first step.
  validate(trackerOptions.partial(), options);
  stopRuleFor(options as TrackerOptions, (await readChoices({}, options)).calibration);
  const run = new LiveRun();
  let tracker: Tracker | undefined;
  let update: Update | undefined;
  for await (const step of liveSteps(run, signal)) {
    warnAbout(run);
    tracker ??= model.verifier.tracker({ ...options, ...statedTask(run, options), ...model.hooks });
    update = await tracker.update(step);
    const { caveat } = (await model.calls.backend()).model;
    if (caveat) warnOnce(caveat);
    update.warnings.forEach(warnOnce);
    if (process.stdout.isTTY && !flags.json) print(curveLine(update));
    else printJson(update, 0);
    if (update.stop || (await isOutputClosed())) break;
  }
  warnAbout(run);
  if (!update) throw badInput("steps", "standard input ended without any");
  return update;
}

function statedTask(run: LiveRun, options: Statement): Statement & { problem: string } {
  // The steps that follow are text, so the task's images are screenshots.
  const stated = { format: "events", ...run.task, optionalImages: true, steps: [], warnings: [] };
  const { problem, images, optionalImages } = taskOf(options, [stated]);
  if (problem !== undefined) return { problem, images, optionalImages };
  throw badInput("problem", "standard input does not state the task", "Give it with --problem or --problem-file.");
}

function warnAbout(run: LiveRun): void {
  for (const warning of run.takeWarnings()) warnOnce(`standard input: ${warning}`);
}

/** Whether the last line could not be written, as happens once a reader such as `head` has left. */
function isOutputClosed(): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write("", (error) => resolve(Boolean(error))));
}

async function* liveSteps(run: LiveRun, signal: AbortSignal): AsyncGenerator<Step> {
  addAbortSignal(signal, process.stdin);
  const lines = readLines("-", { replacing: true });
  try {
    for (;;) {
      const next = lines.next();
      if (await takesLong(next)) yield* run.pause();
      const line = await next;
      if (line.done) return yield* run.end();
      yield* run.push(line.value);
    }
  } catch (error) {
    throw signal.aborted ? aborted(signal) : error;
  } finally {
    process.stdin.destroy();
  }
}

function takesLong(work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  const pause = setTimeout(PAUSE_MS, true, { signal: timer.signal });
  return Promise.race([work.then(() => false), pause]).finally(() => timer.abort());
}
