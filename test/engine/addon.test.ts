import { join } from "node:path";
import { afterEach, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { loadAddon } from "../../src/addon/addon.js";
import { prepareEngine, setupFor } from "../../src/backends/local/engine.js";
import { Executor } from "../../src/backends/local/worker/executor.js";
import { LocalBackend } from "../../src/backends/local/local-backend.js";
import { answerAll } from "../../src/core/backend.js";
import { CallContext } from "../../src/core/call-context.js";
import { inTestHome } from "../support/models.js";
import { prose, realEngine } from "../support/real-verifier.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyModel } from "../support/tiny-models.js";

const options = { device: "cpu", threads: 1, contextLength: 2048, reuse: true };
let addon, engine;
beforeAll(async () => {
  [addon, engine] = [await inTestHome(loadAddon), await realEngine(await tinyModel("moe"))];
  return () => engine.metadata.free();
});
afterEach(() => vi.restoreAllMocks());

function openContext(capacity = {}, interrupt = new Int32Array(1), offload = {}) {
  const placement = { path: engine.model.path, gpus: [], gpuLayers: 0, ...offload };
  const context = addon.openContext(placement, { cells: 256, sequences: 2, batch: 512, ...capacity }, 1, interrupt);
  onTestFinished(() => context.free());
  return context;
}

/** Decodes `count` tokens from position 0, with logits for the last. */
function decode(context, count, probe?, sequence = 0) {
  const positions = Int32Array.from({ length: count }, (_, index) => index);
  const outputs = Int8Array.from(positions, (position) => Number(position === count - 1));
  return context.decode(positions, positions, new Int32Array(count).fill(sequence), outputs, probe);
}

const queryOf = (words, leadIns = ["A:"]) => ({
  kind: "read",
  prompt: { system: "Grade.", parts: [{ text: prose(1, words) }] },
  labels: ["No", "Yes"],
  leadIns,
});

it("counts room for wide weights only for the layers' plain matrices, and none for Q8_0", async ({ skip }) => {
  skip(!addon.kernelSets().some(({ supported, wide }) => supported && wide), "this CPU has no wide products");
  const wideBytesAt = async (fileType: number) => {
    const path = join(scratchFolder(), "moe.gguf");
    await addon.quantizeFile(engine.model.path, path, fileType);
    const metadata = addon.openMetadata({ path, gpus: [], gpuLayers: 0 });
    onTestFinished(() => metadata.free());
    return metadata.wideBytes();
  };
  const [Q4_0, Q8_0] = [2, 7];
  // Each of the two layers has 192 rows of attention weights, with 64 bytes and a scale for each.
  expect([await wideBytesAt(Q4_0), await wideBytesAt(Q8_0)]).toEqual([2 * 192 * 68, 0]);
});

describe("errors", () => {
  it("do not quote a decode that was interrupted earlier", () => {
    const interrupt = Int32Array.of(1);
    const context = openContext({}, interrupt);
    expect(decode(context, 8)).toBe(false);
    interrupt[0] = 0;
    decode(context, 200, undefined, 1);
    expect(() => decode(context, 200)).toThrow(/^Decoding failed with status 1$/);
    // llama.cpp would abort the process on this one.
    expect(() => decode(context, 300)).toThrow("The batch has too many tokens");
  });

  it("blame the device, and not the file, for a context that cannot be created", async () => {
    const { openMetadata } = addon;
    vi.spyOn(addon, "openMetadata").mockImplementation((placement) => {
      const metadata = openMetadata(placement);
      return { ...metadata, measure: (asked) => metadata.measure({ ...asked, sequences: 1000 }) };
    });
    await expect(prepareEngine(engine.model, options, {})).rejects.toMatchObject({ code: "DEVICE_UNAVAILABLE" });
  });

  it("blame a file that is no model", async () => {
    const path = join(scratchFolder({ "text.gguf": "GGUF, but no more" }), "text.gguf");
    const error = await prepareEngine({ ...engine.model, path }, options, {}).catch((error) => error);
    expect(error).toMatchObject({ code: "INVALID_MODEL", diagnostic: { source: path } });
  });

  it("keep their code on the way from a worker thread", async () => {
    const own = await realEngine(engine.model.path);
    own.workers[0].limits.sequences = 1000;
    const backend = new LocalBackend(own);
    onTestFinished(() => backend.close());
    const answers = answerAll(backend, [queryOf(5)], { context: new CallContext() });
    await expect(answers).rejects.toMatchObject({ code: "DEVICE_UNAVAILABLE" });
  });
});

describe("the layout", () => {
  it("turns our kernels on for the CPU beside a GPU that is not used", async () => {
    vi.spyOn(addon, "gpus").mockReturnValue([{ name: "GPU", freeBytes: 8e9, integrated: false }]);
    const enableKernels = vi.spyOn(addon, "enableKernels");
    (await prepareEngine(engine.model, options, {})).metadata.free();
    expect(enableKernels).toHaveBeenCalled();
  });

  it("loads a model whose experts are pinned to the host", () => {
    const [pinned, plain] = [{ cpuExpertLayers: 1 }, {}].map((offload) => {
      const context = openContext({}, undefined, offload);
      decode(context, 8);
      return context.probabilities(7, [5, 6]);
    });
    expect(pinned).toEqual(plain);
    expect(engine.metadata).toMatchObject({ hasExperts: true, offloadLayers: 3 });
  });

  it("is replaced for a prompt that outgrows its pool, after the calls that are running", async () => {
    const own = await realEngine(engine.model.path);
    own.workers[0].limits.cells = 256;
    const backend = new LocalBackend(own);
    onTestFinished(() => backend.close());
    const ask = (words) => answerAll(backend, [queryOf(words)], { context: new CallContext() });
    const [[before], [long], [after]] = await Promise.all([ask(20), ask(400), ask(20)]);
    expect(long.promptTokens).toBeGreaterThan(256);
    expect(after.readings[0].probabilities[0]).toBeCloseTo(before.readings[0].probabilities[0], 3);
  });
});

describe("only score positions", () => {
  it("ask for logits", async () => {
    let rowsWithLogits = 0;
    const counting = {
      openContext: (...args) => {
        const context = addon.openContext(...args);
        const decode = (...columns) => {
          rowsWithLogits += columns[3].filter(Boolean).length;
          return context.decode(...columns);
        };
        return { ...context, decode };
      },
    };
    const own = await realEngine(engine.model.path);
    const executor = new Executor(counting, setupFor(own, own.workers[0], new Int32Array(1)));
    const backend = new LocalBackend(own, {
      run: (_, __, batch) => executor.run(batch),
      close: () => executor.close(),
    });
    onTestFinished(() => backend.close());
    await answerAll(backend, [queryOf(700, ["A:", "B:"]), queryOf(30)], { context: new CallContext() });
    expect(rowsWithLogits).toBe(3);
  });

  it("go through the last layer's feed-forward block", () => {
    const stateAt = (layer, row) => {
      const into = new Float64Array(engine.metadata.width);
      decode(openContext({ probes: true }), 8, { sums: [{ layer, start: row, end: row + 1, into }] });
      return into.some(Boolean);
    };
    expect([stateAt(1, 3), stateAt(2, 7)]).toEqual([true, true]);
    expect(() => stateAt(2, 3)).toThrow("does not expose these hidden states");
  });
});
