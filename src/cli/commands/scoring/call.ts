// Makes the library call that a request describes.
import { isDeepStrictEqual } from "node:util";
import type { CallOptions } from "../../../api/call-options.js";
import type { Result } from "../../../api/results.js";
import type { Scorer } from "../../../api/verifier.js";
import type { Diagnostic } from "../../../core/diagnostic.js";
import { fieldsOf } from "../../../core/json.js";
import type { Watcher } from "../../../core/progress.js";
import { describeEstimate } from "../../../report/describe/method.js";
import type { CallReport } from "../../../report/report.js";
import { stepsOf, withText } from "../../../task/steps.js";
import { scoreGate, selectGate, trackGate } from "../../../workflows/gates.js";
import { type LazyVerifier, lazyVerifier } from "../../../library/verifier.js";
import { blamed, describeInCall } from "../../flags/names.js";
import type { Flags } from "../../flags/shared.js";
import { verifierOptions } from "../../flags/model.js";
import { type CommandCall } from "../../flags/command-call.js";
import { print, printJson, warnOnce } from "../../terminal/print.js";

/** The report's warnings, and any error, name the flags and files of the request. `json` is what `--json` prints. */
export async function makeCall(
  verifier: Scorer,
  request: CommandCall,
  hooks: Partial<CallOptions>,
  min?: number,
): Promise<{ report: CallReport; json: object }> {
  const { command, fields, task, names, runs } = request;
  const found: Diagnostic[] = [];
  const onWarning = (warning: Diagnostic): void => void found.push(warning);
  // The library checks whether the fields really are the options of this call.
  const call = verifier[command].bind(verifier) as (options: unknown) => Promise<CallReport["result"]>;
  const result = await call({ ...fields, ...hooks, onWarning }).catch((error: unknown) => {
    throw blamed(error, request);
  });
  // Those about the scores come first, since a report folds the last ones away.
  const ofTask = taskWarnings(request);
  const ofScores = found.map((warning) => describeInCall(warning, request)).filter((one) => !ofTask.includes(one));
  result.warnings = [...ofScores, ...ofTask];

  const json = {
    ...result,
    ...("ranking" in result && { best: shownAsBest(request, result.index) }),
    ...(!fields.details && { details: undefined, shown: undefined }),
    ...(runs.length > 0 ? { files: runs } : task.candidates.every(({ name }) => name !== undefined) && { names }),
  };
  const candidates = task.candidates.map(({ steps }, index) => ({ name: names[index]!, steps }));
  const shown = { ...task, problem: task.problem!, reference: fields.reference as string | undefined, candidates };
  const report = (): CallReport => {
    if ("stoppedAt" in result) return { kind: "track", result, task: shown, gate: trackGate(result) };
    if ("preference" in result) return { kind: "compare", result, task: shown };
    if ("ranking" in result) return { kind: "select", result, task: shown, gate: selectGate(result, names, min) };
    return { kind: "score", result, task: shown, gate: scoreGate(result, names, min) };
  };
  return { report: report(), json };
}

export function taskWarnings(request: CommandCall): string[] {
  return request.task.warnings.map((warning) => describeInCall(warning, request));
}

/** A candidate that a task wrote out comes back as it was written, and a file as its text or its steps. */
function shownAsBest({ task, written }: CommandCall, index: number): unknown {
  if (index < written.length && !fieldsOf(written[index]).file) return written[index];
  const run = task.candidates[index]!;
  const { steps } = withText(run);
  return steps.length === 1 && isDeepStrictEqual(run.steps, stepsOf(steps[0]!.text)) ? steps[0]!.text : steps;
}

/** What a person reads says what the model was not shown, and a page has every reading. Both need the result's details. */
export function hooksFor(hooks: Partial<CallOptions>, { json, report, markdown }: Flags): Partial<CallOptions> {
  return json && report === undefined && markdown === undefined ? hooks : { ...hooks, details: true };
}

/** Prints what the call would cost, and scores nothing. */
export async function showDryRun(
  flags: Flags,
  watcher: Watcher,
  call: (verifier: LazyVerifier) => Promise<Result>,
): Promise<void> {
  const { dryRun } = await import("../../../verifier/dry-run.js");
  const estimate = await dryRun(verifierOptions(flags, watcher), (_, calls) => call(lazyVerifier(calls)));
  estimate.warnings.forEach(warnOnce);
  if (flags.json) printJson(estimate);
  else print(describeEstimate(estimate));
}
