// The workloads. Lengths are in tokens.

/** One call of `select`. */
export interface Workload {
  mode: "paired" | "solo";
  candidates: number;
  problem: number;
  run: number;
  reasoning: number;
}

export const BEST_OF_FIVE: Workload = { mode: "paired", candidates: 5, problem: 32, run: 48, reasoning: 0 };
export const WITH_REASONING: Workload = { ...BEST_OF_FIVE, reasoning: 48 };
export const SOLO: Workload = { mode: "solo", candidates: 3, problem: 100, run: 400, reasoning: 0 };
/** The server's tunings are tried on one in this many of a workload's tokens. */
export const TRIAL_THINNING = 8;

/** `shortRun` is the length of one short agent run, whose time on the server is a yardstick for a whole verdict. */
export const PREFILL = { short: 512, medium: 4_096, shortRun: 4_500, long: 16_384 };
/** The layers of the model on which long prompts are timed. */
export const FEW_LAYERS = 6;

/** Each client has one rollout scored, and a group of rollouts shares a problem, as in RL. */
export const CLIENTS = { groups: 4, rollouts: 8, problem: 32, run: 16 };
export const CALLS_AT_ONCE: Workload = { mode: "solo", candidates: 16, problem: 32, run: 32, reasoning: 24 };
export const GENERATION = { tokens: 24, sequences: 8 };
export const SHORT_AND_LONG = { short: 16, long: 2_950 };

/** The budget in the memory cases. It is small, so that the cache fills it and leaves no slack to hide other memory. */
export const CACHE_MEGABYTES = { judge: 512, small: 256 };

/** The rest are for the small model. */
export const MANY_CALLS = 1_000;
export const TRACKED = { steps: 40, stepTokens: 80 };
