import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { cellsFor } from "../../src/backends/local/plan/request.js";
import { Scheduler } from "../../src/backends/local/plan/scheduler.js";
import { asGenerated, concat, pictureTokens } from "../../src/backends/local/plan/tokens.js";
import { seededRandom } from "../../src/core/random.js";
import { END, FakeWorker, POISON, sampleAfter, VERDICT } from "./fake-worker.js";

const ROOMY = {
  initialCells: 4096,
  cells: 4096,
  sequences: 256,
  batch: 16,
  prefillChunk: 16,
  swapCells: 0,
  stateCells: 0,
  partialForks: true,
  reuse: true,
};

// Three symbols and two pictures, so that prompts share prefixes often.
const text = (minLength, maxLength) => fc.array(fc.integer({ min: 1, max: 3 }), { minLength, maxLength });
const piece = fc.oneof(
  { weight: 5, arbitrary: text(0, 6) },
  fc.nat(1).map((id) => [...pictureTokens(id, 3 + id)]),
);
const query = fc.record({
  pieces: fc.array(fc.tuple(piece, fc.boolean()), { maxLength: 4 }),
  ending: text(1, 3),
  tails: fc.array(text(1, 3), { minLength: 1, maxLength: 2 }),
  budget: fc.oneof(fc.constant(0), fc.integer({ min: 1, max: 8 })),
  seed: fc.nat(3),
});
const round = fc.array(query, { minLength: 1, maxLength: 10 });
const limits = fc.record({
  spareCells: fc.nat(60),
  initialCells: fc.integer({ min: 1, max: 64 }),
  sequences: fc.integer({ min: 2, max: 10 }),
  batch: fc.integer({ min: 1, max: 24 }),
  swapCells: fc.nat(80),
  stateCells: fc.nat(3),
  prefillChunk: fc.integer({ min: 1, max: 24 }),
  partialForks: fc.boolean(),
  recurrent: fc.boolean(),
  reuse: fc.boolean(),
});

function requestFor({ pieces = [], ending, tails = [[9]], budget = 0, seed = 0 }) {
  const prompt = concat([...pieces.map(([tokens]) => tokens), ending]);
  const keep = pieces.flatMap(([, kept], index) =>
    kept ? [concat(pieces.slice(0, index + 1).map(([t]) => t)).length] : [],
  );
  const sampler = {
    budget,
    random: seededRandom(seed),
    isEnd: (token) => token === END,
    verdictTails: (analysis) =>
      analysis.at(-1) === VERDICT ? tails.map((t) => Int32Array.from(t.slice(1))) : undefined,
  };
  const [answers, depths] = [[], []];
  return {
    prompt: [prompt],
    keep,
    tails: tails.map((tail) => Int32Array.from(tail)),
    labels: [],
    sampler: budget ? sampler : undefined,
    finish: (readings, analysis, states) => {
      answers.push({ readings, analysis });
      depths.push(...states);
    },
    depths,
    answers,
    expected: answerAlone([...prompt], tails, budget, seed),
  };
}

/** What a query gets with no scheduler at all. The fake worker's reading is the tokens that it has seen. */
function answerAlone(prompt, tails, budget, seed) {
  const random = seededRandom(seed);
  const analysis = [];
  while (analysis.length < budget && analysis.at(-1) !== VERDICT) {
    const token = sampleAfter([...prompt, ...analysis], random());
    if (token === END) break;
    analysis.push(token);
  }
  const skip = analysis.at(-1) === VERDICT ? 1 : 0;
  // The marks show that no prompt was served from generated text's cells, nor the other way round.
  const after = (tail) => (budget ? asGenerated([...analysis, ...tail.slice(skip)]) : tail);
  return { analysis, readings: tails.map((tail) => [...prompt, ...after(tail)]) };
}

/** A request that generates until its budget ends. */
function endless(query) {
  const request = requestFor(query);
  return { ...request, sampler: { ...request.sampler, isEnd: () => false, verdictTails: () => undefined } };
}

function start(limits) {
  const scheduler = new Scheduler(limits);
  const worker = new FakeWorker(limits);
  const failed = [];
  const run = (most = 100_000, whileOut = () => {}) => {
    for (let count = 0; count < most; count++) {
      const batch = scheduler.plan();
      if (!batch) return true;
      const outputs = worker.run(batch);
      whileOut();
      const job = scheduler.record(outputs);
      if (job) failed.push(job);
    }
    return false;
  };
  return { scheduler, worker, run, failed };
}

describe("the scheduler", () => {
  it("gives each query its own tokens and layers, within every budget, fails only calls that give NaN, and leaves nothing allocated", () => {
    const calls = fc.array(
      fc.record({
        round,
        batches: fc.nat(12),
        cancel: fc.nat(4),
        exitLayer: fc.constantFrom(undefined, undefined, 1, 2),
        poison: fc.nat(7),
      }),
      {
        minLength: 1,
        maxLength: 5,
      },
    );
    const property = fc.property(limits, calls, ({ spareCells, ...rest }, calls) => {
      const rounds = calls.map(({ round, exitLayer, poison }) =>
        round.map((query) => ({ ...requestFor(poison ? query : { ...query, ending: [POISON, 1] }), exitLayer })),
      );
      const cells = Math.max(...rounds.flat().map(cellsFor)) + spareCells;
      const { scheduler, worker, run, failed } = start({ ...rest, cells });
      const poisoned = [];
      const cancelled = new Set();
      calls.forEach(({ batches, cancel, poison }, index) => {
        const job = scheduler.submit(rounds[index]);
        if (!poison) poisoned.push({ job, cancel });
        if (!poison) rounds[index].forEach((request) => cancelled.add(request));
        run(batches);
        if (cancel > 0) return;
        run(1, () => scheduler.cancel(job));
        rounds[index].forEach((request) => cancelled.add(request));
      });
      expect(run()).toBe(true);
      for (const request of rounds.flat()) {
        if (!cancelled.has(request) || request.answers.length > 0) expect(request.answers).toEqual([request.expected]);
      }
      expect(poisoned.map(({ job }) => job)).toEqual(expect.arrayContaining(failed));
      for (const { job, cancel } of poisoned) if (cancel > 0) expect(failed).toContain(job);
      for (const { depths, exitLayer = Infinity } of rounds.flat())
        expect(Math.min(...depths)).toBeGreaterThanOrEqual(exitLayer);
      scheduler.clear();
      run();
      expect(worker.allocated).toBe(0);
      for (const exitLayer of [undefined, 1, 2])
        expect(scheduler.rootFor(exitLayer)).toMatchObject({ children: [], demand: 0, resident: 0 });
      expect(scheduler.backlog).toBe(0);
    });
    fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 600) });
  });

  it("computes each token of a round's prefix tree once, when memory allows", () => {
    const property = fc.property(round, fc.boolean(), (round, partialForks) => {
      // A last token of its own for each reading, since logits are never cached.
      const requests = round.map((query, index) =>
        requestFor({ ...query, budget: 0, tails: [[10 + index], [1, 30 + index]] }),
      );
      const { scheduler, worker, run } = start({ ...ROOMY, partialForks });
      const job = scheduler.submit(requests);
      run();
      const paths = requests.flatMap((request) => request.expected.readings);
      const prefixes = new Set(paths.flatMap((path) => path.map((_, index) => path.slice(0, index + 1).join())));
      expect([worker.computed, job.evaluated, job.total]).toEqual([prefixes.size, prefixes.size, prefixes.size]);
    });
    fc.assert(property, { seed: 2, numRuns: 200 });
  });

  it("gives a recurrent model's prompts chunks of one length, so that a batch takes one pass", () => {
    const { scheduler, run } = start({ ...ROOMY, recurrent: true, partialForks: false });
    const endings = [3, 5, 9, 4].map((length, index) => Array(length).fill(index + 1));
    scheduler.submit(endings.map((ending) => requestFor({ ending })));
    const plan = vi.spyOn(scheduler, "plan");
    run();
    const batches = plan.mock.results.map(({ value }) => value?.feeds ?? []).filter((feeds) => feeds.length > 0);
    const lengths = batches.map((feeds) => feeds.map(({ tokens }) => tokens.length));
    expect(lengths).toEqual([[4, 4, 4, 4], [2, 2], [4], [1]]);
  });

  const run = (symbol, length) => Array(length).fill(symbol);
  const pair = (first, second) =>
    requestFor({
      pieces: [
        [run(1, 10), true],
        [run(first, 40), true],
      ],
      ending: run(second, 40),
    });

  it("swaps out the first candidates that do not fit, and brings them back for the next round", () => {
    const { scheduler, worker, run } = start({
      ...ROOMY,
      initialCells: 100,
      cells: 100,
      swapCells: 500,
      partialForks: false,
    });
    scheduler.submit([pair(2, 3), pair(3, 4), pair(4, 2)]);
    run();
    const job = scheduler.submit([pair(2, 4), pair(3, 2), pair(4, 3)]);
    run();
    expect(job.evaluated).toBe(3 * 41);
    expect(worker.restored).toBeGreaterThan(0);
  });

  it("keeps its prefixes when the pool grows", () => {
    const { scheduler, worker, run } = start({ ...ROOMY, initialCells: 64, swapCells: 500 });
    scheduler.submit([pair(2, 3)]);
    run();
    const job = scheduler.submit([
      requestFor({ pieces: [[[...pair(2, 3).prompt[0].slice(0, 50)], true]], ending: Array(400).fill(5) }),
    ]);
    run();
    expect(worker.sizes).toEqual([256, 1024]);
    expect(job.evaluated).toBe(401);
  });

  it("lets a short job overtake a long one", () => {
    const { scheduler, run } = start(ROOMY);
    const long = scheduler.submit([2, 3, 4, 5, 6].map((first) => pair(first, 7)));
    run(2);
    const short = scheduler.submit([requestFor({ ending: [8, 8] })]);
    run(1);
    expect([short.unfinished, long.unfinished]).toEqual([0, 5]);
  });

  it("writes the analyses of one prefix in the same batches", () => {
    const { scheduler, worker, run } = start(ROOMY);
    const job = scheduler.submit([1, 2, 3, 4, 5, 6].map((seed) => endless({ ending: [1, 2, 3], budget: 20, seed })));
    run();
    expect(job.generated).toBe(6 * 20);
    expect(worker.decodes).toBe(1 + 20 + 1);
  });

  it("keeps the prefixes that gave finite outputs when another call gives NaN", () => {
    const { scheduler, run, failed } = start({ ...ROOMY, swapCells: 500 });
    scheduler.submit([pair(2, 3)]);
    run();
    const poisoned = scheduler.submit([pair(POISON, 3)]);
    run();
    const later = scheduler.submit([pair(2, 4)]);
    run();
    expect([failed, later.evaluated]).toEqual([[poisoned], 41]);
  });

  it("shares nothing between queries when reuse is off", () => {
    const { scheduler, run } = start({ ...ROOMY, reuse: false });
    const job = scheduler.submit([pair(2, 3), pair(2, 4)]);
    run();
    expect(job.evaluated).toBe(2 * 91);
  });
});

describe("concurrent calls", () => {
  const limits = { ...ROOMY, cells: 131_072, sequences: 128, batch: 512, prefillChunk: 128, swapCells: 65_536 };

  /** Runs the scheduler with a worker that only counts, since these prompts have their real lengths. */
  function counting() {
    const scheduler = new Scheduler(limits);
    const counts = { batches: 0, tokens: 0 };
    const step = (whileOut = () => {}) => {
      const batch = scheduler.plan();
      if (!batch) return false;
      whileOut();
      counts.batches++;
      for (const { tokens } of batch.feeds) counts.tokens += tokens.length;
      scheduler.record(batch.feeds.map(() => ({ token: 1, states: [] })));
      return true;
    };
    return { scheduler, counts, step };
  }

  it.each([
    ["together", 0],
    ["one batch apart", 1],
  ])("that arrive %s take at most 1.1 times the batches of one call", (_, gap) => {
    const requests = () =>
      Array.from({ length: 32 }, (_, call) => endless({ ending: Array(600).fill(10 + call), budget: 2048 }));
    const batchesFor = (calls) => {
      const { scheduler, counts, step } = counting();
      const jobs = calls.map((call) => [scheduler.submit(call), gap && step()][0]);
      while (step());
      expect(jobs.reduce((sum, job) => sum + job.generated, 0)).toBe(32 * 2048);
      return counts.batches;
    };
    const [one, many] = [batchesFor([requests()]), batchesFor(requests().map((request) => [request]))];
    expect(one).toBeLessThan(2200);
    expect(many).toBeLessThanOrEqual(1.1 * one);
  });

  it.each([0, 1, 3, 5])(
    "let a short one wait for under 3 times its own tokens, from batch %d of a long one",
    (batches) => {
      const { scheduler, counts, step } = counting();
      const prompt = (symbol, length) =>
        requestFor({
          pieces: [
            [Array(20).fill(1), true],
            [Array(20).fill(symbol), true],
          ],
          ending: Array(length).fill(symbol),
        });
      const tokensUntilDone = (submit) => {
        const before = counts.tokens;
        const job = submit();
        while (job.unfinished > 0) step();
        return counts.tokens - before;
      };
      tokensUntilDone(() => scheduler.submit([prompt(2, 80)]));
      const alone = tokensUntilDone(() => scheduler.submit([prompt(3, 80)]));
      const long = scheduler.submit([prompt(4, 2950)]);
      for (let count = 0; count < batches; count++) step();
      // It arrives just as a batch starts, and so waits for all of that one.
      const beside = tokensUntilDone(() => {
        let short;
        step(() => (short = scheduler.submit([prompt(5, 80)])));
        return short;
      });
      expect(long.unfinished).toBe(1);
      expect(beside).toBeLessThan(3 * alone);
    },
  );

  it("give a long one full batches when no short one is about, and never starve it", () => {
    const { scheduler, counts, step } = counting();
    const long = (symbol) => scheduler.submit([requestFor({ ending: Array(2047).fill(symbol) })]);
    for (const job = long(2); job.unfinished > 0;) step();
    expect(counts).toEqual({ batches: 4, tokens: 2048 });

    const job = long(3);
    for (let call = 0; call < 100 && job.unfinished > 0; call++) {
      scheduler.submit([requestFor({ ending: Array(100).fill(10 + call) })]);
      step();
    }
    expect(job.unfinished).toBe(0);
  });
});
