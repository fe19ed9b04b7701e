// `--batch`: one call for each line of a file, and one line of JSON for each call, in the same order.
import { once } from "node:events";
import { whole } from "../../../api/schema-parts.js";
import { operationOptions } from "../../../api/schemas.js";
import { validate } from "../../../api/validate.js";
import { DEFAULT_CONCURRENCY } from "../../../backends/remote/endpoint.js";
import { invalid } from "../../../core/errors.js";
import { statOf } from "../../../core/files.js";
import { counted, formatCount } from "../../../core/format.js";
import type { Progress, Watcher } from "../../../core/progress.js";
import { COLUMN_OPTIONS } from "../../../evaluate/options.js";
import { type TestCase, testCases } from "../../../report/describe/test-cases.js";
import { renderJunit } from "../../../report/render/junit.js";
import type { CallReport } from "../../../report/report.js";
import { type CallName, folderOf, readTaskFile } from "../../../task/files.js";
import { runBatch } from "../../../workflows/batch.js";
import { optionsFromFlags } from "../../flags/from-tables.js";
import { withModel } from "../../flags/model.js";
import { blamed, describeInCall } from "../../flags/names.js";
import { mergeCall, readCallFlags } from "../../flags/command-call.js";
import type { Flags } from "../../flags/shared.js";
import { EXIT, outputClosed } from "../../terminal/exit.js";
import { writeOutput } from "../../terminal/output-files.js";
import { checkOutputs } from "../../terminal/present.js";
import { notice, printJson, status, warnOnce } from "../../terminal/print.js";
import { limitHeapGrowth } from "../../terminal/watch.js";
import { makeCall } from "./call.js";

/** Calls that run at once share the engine's batches, which short prompts would otherwise leave half empty. */
const IN_FLIGHT_PER_WORKER = 4;
const MOST_IN_FLIGHT = 1_024;

export async function scoreBatch(
  command: CallName,
  path: string,
  flags: Flags,
  watcher: Required<Watcher>,
): Promise<void> {
  if (path === "-" && Object.values(flags).filter((value) => value === "-").length > 1) {
    throw invalid("batch", "standard input to itself", "another use of -");
  }
  validate(whole(1, MOST_IN_FLIGHT).optional(), flags.inFlight, "inFlight");
  const stats = path === "-" ? undefined : await statOf(path);
  if (stats?.isDirectory()) throw invalid({ source: path }, "a file of JSON lines", "a folder");
  await checkOutputs(flags, [path]);
  const fromFlags = await readCallFlags(command, flags);
  const shared = mergeCall(fromFlags);
  validate(operationOptions[command].partial(), shared.fields);
  limitHeapGrowth();

  await withModel(flags, watcher, async ({ verifier, calls, hooks }) => {
    await calls.check({ ...shared.fields, signal: watcher.signal }).catch((error: unknown) => {
      throw blamed(error, shared);
    });
    const { name, caveat, workers } = (await calls.backend()).model;
    if (caveat && flags.readout === undefined) warnOnce(caveat);
    const usual =
      workers && !flags.reasoner ? workers * IN_FLIGHT_PER_WORKER : (flags.concurrency ?? DEFAULT_CONCURRENCY);
    const signal = AbortSignal.any([watcher.signal, outputClosed]);
    // The bar shows the whole batch, so a call's own share of it is dropped.
    const onProgress = (progress: Progress): void => void (progress.stage !== "score" && watcher.onProgress(progress));
    const reading = { concurrency: flags.inFlight ?? usual, signal, columns: optionsFromFlags(COLUMN_OPTIONS, flags) };
    const outcomes = runBatch(path, reading, async (value, source, signal) => {
      const options = { folder: folderOf(path), format: flags.format, frames: flags.frames, signal };
      const request = mergeCall(fromFlags, await readTaskFile(value, source, command, options));
      return makeCall(verifier, request, { ...hooks, signal, onProgress }, flags.min);
    });

    const tally = new Tally(command, flags.junit);
    try {
      for await (const { id, end, ...outcome } of outcomes) {
        if ("result" in outcome) tally.printResult(id, outcome.result);
        else tally.printError(id, outcome.error.code, describeInCall(outcome.error.diagnostic));
        if (stats?.isFile() && end !== undefined)
          watcher.onProgress({ stage: "score", subject: name, done: end, total: stats.size });
        else status(`Scored ${counted(tally.lines, "line")} with ${name}`);
        if (process.stdout.writableNeedDrain) await once(process.stdout, "drain", { signal });
      }
      tally.finish();
    } catch (error) {
      if (!outputClosed.aborted) throw error;
    } finally {
      // An open pipe would keep the process alive.
      if (path === "-") process.stdin.destroy();
    }
  });
}

/** Prints each line's outcome, and counts them for the summary and the exit code. */
class Tally {
  lines = 0;
  private failed = 0;
  private belowGate = 0;
  private readonly cases: TestCase[] = [];
  private readonly start = performance.now();

  constructor(
    private readonly command: CallName,
    private readonly junitFile?: string,
  ) {}

  printResult(id: string | number, { json, report }: { json: object; report: CallReport }): void {
    if (report.gate?.failure) this.belowGate++;
    const cases = testCases(report).map((one) => ({ ...one, name: `${id}: ${one.name}` }));
    this.print({ id, ...json }, cases);
  }

  printError(id: string | number, code: string, message: string): void {
    this.failed++;
    notice(`error: id ${id}: ${message}`);
    this.print({ id, error: { code, message } }, [{ name: String(id), output: "", failure: message }]);
  }

  finish(): void {
    const { lines, failed, belowGate, junitFile } = this;
    const seconds = (performance.now() - this.start) / 1000;
    if (junitFile !== undefined) writeOutput("junit", junitFile, renderJunit(this.command, this.cases, seconds));
    if (belowGate > 0) notice(`${formatCount(belowGate)} of ${counted(lines, "line")} did not meet the gate.`);
    if (failed > 0) notice(`${formatCount(failed)} of ${counted(lines, "line")} failed.`);
    if (failed + belowGate > 0) process.exitCode = failed > 0 ? EXIT.failed : EXIT.gateNotMet;
  }

  private print(json: object, cases: TestCase[]): void {
    this.lines++;
    printJson(json, 0);
    if (this.junitFile !== undefined) for (const one of cases) this.cases.push(one);
  }
}
