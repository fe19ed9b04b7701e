// Reading one prompt through the whole model, on the same token ids.
import { packagePath } from "../../src/core/paths.js";
import { layerOperations, limitOf } from "../kernels/limit.js";
import type { Measurements, ModelRole } from "../measurements.js";
import { runJob } from "../ours/processes.js";
import { bestOpenVinoSettings, openVinoSeconds } from "../peer/openvino.js";
import { growingPrompt } from "../peer/prompts.js";
import type { Case } from "../results.js";
import type { Sample } from "../sample.js";
import { FEW_LAYERS, PREFILL } from "../sizes.js";

const { short, medium, shortRun, long } = PREFILL;
const LENGTHS = [short, medium];

export const PREFILLING: Case[] = [
  ...LENGTHS.map((length, index): Case => ({
    name: `prefill-${length}`,
    title: `Prefill of ${length} tokens, against llama-server`,
    unit: "×",
    target: { least: 3.5, withoutVnni: 2.2 },
    async measure(measurements) {
      const [ours, server] = [await ourSeconds(measurements, "judge"), await serverSeconds(measurements)];
      return rates(length, ours[index]!, "server", server[index]!);
    },
  })),
  {
    name: "server-yardstick",
    title: `llama-server's time for ${shortRun} tokens`,
    unit: " s",
    measure: async (measurements) => ({ value: (await serverSeconds(measurements)).at(-1)!, figures: {} }),
  },
  {
    name: "limit",
    title: `A whole pass over ${short} tokens, as a share of a register-only loop's rate`,
    unit: "%",
    target: { least: 58 },
    async measure(measurements) {
      const { kernels, path } = await measurements.target();
      if (!kernels) throw new Error("Our CPU kernels are not in use.");
      const ourRate = (short * (await layerOperations(path))) / (await oneThreadSeconds(measurements)) / 1e9;
      const loopRate = await limitOf(kernels);
      return { value: (100 * ourRate) / loopRate, figures: { ourRate, loopRate } };
    },
  },
  {
    name: "threads",
    title: `Prefill of ${short} tokens on two threads, against one`,
    unit: "×",
    target: { least: 1.9 },
    async measure(measurements) {
      const [one, two] = [await oneThreadSeconds(measurements), await shortSeconds(measurements, 2)];
      return { value: one / two, figures: { oneThreadRate: short / one, twoThreadRate: short / two } };
    },
  },
  ...LENGTHS.map((length, index): Case => ({
    name: `openvino-${length}`,
    title: `Prefill of ${length} tokens, against OpenVINO GenAI, on the starter's shape as a Llama`,
    unit: "×",
    target: { least: 1.8 },
    async measure(measurements) {
      const ours = await ourSeconds(measurements, "llama");
      const { seconds, settings } = await measurements.inRound("openvino", async () => {
        const { path, options, tokenizer } = await measurements.target("llama");
        const peer = { python: measurements.options.python, modelPath: path, threads: options.threads };
        const tokens = measurements.corpus.tokens(tokenizer, medium);
        const settings = await measurements.tuning("openvino", () =>
          bestOpenVinoSettings(peer, tokens.slice(0, 2 * short)),
        );
        return { seconds: await openVinoSeconds(peer, settings, tokens, LENGTHS), settings };
      });
      return { ...rates(length, ours[index]!, "openVino", seconds[index]!), note: JSON.stringify(settings) };
    },
  })),
  {
    name: `prefill-${long}`,
    title: `Prefill of ${long} tokens on ${FEW_LAYERS} layers of the starter's shape, against --baseline`,
    unit: "×",
    target: { least: 1.6 },
    async measure(measurements) {
      const { corpus, options: flags } = measurements;
      if (!flags.baseline) throw new Error("It needs --baseline.");
      const { options, tokenizer } = await measurements.target("fewLayers");
      const text = corpus.text(tokenizer, long);
      const earlier = await runJob("scoreWith", [flags.baseline, options, text]);
      const ours = await runJob("scoreWith", [packagePath(), options, text]);
      const [ourRate, baselineRate] = [ours.evaluated / ours.seconds, earlier.evaluated / earlier.seconds];
      const tokens = { ourTokens: ours.evaluated, baselineTokens: earlier.evaluated };
      return { value: ourRate / baselineRate, figures: { ...tokens, ourRate, baselineRate } };
    },
  },
];

function rates(tokens: number, ours: number, peer: string, theirs: number): Sample {
  return { value: theirs / ours, figures: { tokens, ourRate: tokens / ours, [`${peer}Rate`]: tokens / theirs } };
}

function ourSeconds(measurements: Measurements, model: ModelRole): Promise<number[]> {
  return measurements.inRound(["prefill", model], async () => {
    const { options, tokenizer } = await measurements.target(model);
    return runJob("prefill", [options, measurements.corpus.tokens(tokenizer, medium), LENGTHS]);
  });
}

function serverSeconds(measurements: Measurements): Promise<number[]> {
  return measurements.inRound("server prefill", async () => {
    const target = await measurements.target();
    const tokens = measurements.corpus.tokens(target.tokenizer, shortRun);
    return growingPrompt(await target.peer(), tokens, [...LENGTHS, shortRun]);
  });
}

function oneThreadSeconds(measurements: Measurements): Promise<number> {
  return measurements.inRound("one thread", () => shortSeconds(measurements, 1));
}

async function shortSeconds(measurements: Measurements, threads: number): Promise<number> {
  const { options, tokenizer } = await measurements.target();
  const tokens = measurements.corpus.tokens(tokenizer, short);
  return (await runJob("prefill", [{ ...options, threads }, tokens, [short]]))[0]!;
}
