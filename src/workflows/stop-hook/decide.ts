// Decides whether an agent may stop.
import { hash } from "node:crypto";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Step } from "../../api/inputs.js";
import type { ScoreResult } from "../../api/results.js";
import { invalid, writeFailed } from "../../core/errors.js";
import { counted, formatScore } from "../../core/format.js";
import { type Fields, fieldsOf, listOf, stringOf } from "../../core/json.js";
import { homePath } from "../../core/paths.js";
import { admitsTrouble, gapsIn, onlyAnswers, waitsForUser } from "./evidence.js";
import { type LatestTurn, problemOf, readLatestTurn } from "./latest-turn.js";

export type ScoreRun = (problem: string, steps: Step[]) => Promise<ScoreResult>;

/** The agent is sent back with a message for it, or may stop. In that case any message is for its user. */
export interface Decision {
  sendBack: boolean;
  message?: string;
}

/** Background tasks that may never end, such as a dev server. Any other kind will wake the agent when it is done. */
const ENDLESS_TASK = /^(?:shell|monitor|)$/;

/** `event` is a `Stop` or `SubagentStop` event, as Claude Code and Codex send it. */
export async function decide(
  event: Fields,
  { min, maxBlocks }: { min: number; maxBlocks: number },
  scoreRun: ScoreRun,
): Promise<Decision> {
  const isSubagent = event.hook_event_name === "SubagentStop";
  const isWaiting = listOf(event.background_tasks).some((task) => !ENDLESS_TASK.test(stringOf(fieldsOf(task).type)));
  if (isWaiting && !isSubagent) return { sendBack: false };
  const field = isSubagent ? "agent_transcript_path" : "transcript_path";
  const path = event[field];
  if (typeof path !== "string" || path === "") throw invalid(field, "the path of a transcript", path);
  const count = new BlockCount(isSubagent ? path : stringOf(event.session_id) || path);
  const blocks = event.stop_hook_active ? await count.read() : 0;
  if (blocks >= maxBlocks) return { sendBack: false, message: `it has been sent back ${counted(blocks, "time")}.` };

  const turn = await readLatestTurn(path, stringOf(event.last_assistant_message));
  // An agent that is sent back is told that it may say what is left instead.
  const decision = blocks > 0 && admitsTrouble(turn) ? { sendBack: false } : await judgeTurn(turn, min, scoreRun);
  await (decision.sendBack ? count.write(blocks + 1) : count.clear());
  return decision;
}

/** The model is asked only about a turn that its calls do not settle. */
async function judgeTurn(turn: LatestTurn, min: number, scoreRun: ScoreRun): Promise<Decision> {
  if (waitsForUser(turn) || onlyAnswers(turn)) return { sendBack: false };
  const gaps = gapsIn(turn);
  const sendBack = (...findings: string[]): Decision => {
    const advice = "Finish the work and show that it works, or tell the user what is left and why.";
    const sentences = ["A verifier sent this turn back.", ...findings, ...gaps.map(({ text }) => text), advice];
    return { sendBack: true, message: sentences.join(" ") };
  };
  if (gaps.some(({ contradictsClaim }) => contradictsClaim))
    return sendBack("The reply claims more than the calls show.");
  if (min === 0) return { sendBack: false };

  const { rewards, criteria, byCriterion, explanations = [] } = await scoreRun(problemOf(turn), turn.steps);
  if (rewards[0]! >= min) return { sendBack: false };
  const [weakest] = criteria.toSorted((a, b) => byCriterion[a]![0]! - byCriterion[b]![0]!);
  return sendBack(
    `It scored ${formatScore(rewards[0])}, below the required ${min}.`,
    ...(criteria.length > 1 ? [`Its weakest criterion is ${weakest}.`] : []),
    ...explanations.map((explanation) => `The verifier, which may be wrong, says: ${JSON.stringify(explanation)}`),
  );
}

/** How often in a row an agent was sent back. Each run of the hook is a new process, so the count is kept in a file. */
class BlockCount {
  private readonly path: string;

  constructor(agent: string) {
    this.path = homePath("hooks", hash("sha256", agent));
  }

  /** Call it only when the client says that a hook has sent the agent back, which is why the least count is 1. */
  async read(): Promise<number> {
    return Number(await readFile(this.path, "utf8").catch(() => "")) || 1;
  }

  async write(count: number): Promise<void> {
    try {
      await mkdir(dirname(this.path), { recursive: true });
      await writeFile(this.path, String(count));
    } catch (error) {
      throw writeFailed(this.path, error);
    }
  }

  clear(): Promise<void> {
    return rm(this.path, { force: true });
  }
}
