// How far rewards lie from those of a more precise file of the same model, with our kernels and with llama.cpp's.
// Usage: npx tsx bench/rounding.ts TASKS MODEL PRECISE_MODEL [FLAGS OF lav score…]
import { sum } from "../src/core/lists.js";
import { packagePath } from "../src/core/paths.js";
import { bootstrapRatio } from "../src/evaluate/stats/bootstrap.js";
import { start } from "./children.js";

const [tasks = "", model = "", preciseModel = "", ...flags] = process.argv.slice(2);

/** Each task's rewards, from the rating alone. */
async function rewardsOf(name: string, kernels: string): Promise<number[][]> {
  const command = ["score", "--batch", tasks, "--model", name, "--readout", "none", "--no-store", ...flags];
  const env = { ...process.env, LAV_KERNELS: kernels };
  const output = await start(process.execPath, [packagePath("dist/cli/main.js"), ...command], { env }).ended;
  const lines = output.trimEnd().split("\n");
  return lines.map((line) => (JSON.parse(line) as { rewards: number[] }).rewards);
}

const precise = await rewardsOf(preciseModel, "off");

async function distancesWith(kernels: string): Promise<number[][]> {
  const rewards = await rewardsOf(model, kernels);
  return rewards.map((row, task) => row.map((reward, index) => Math.abs(reward - precise[task]![index]!)));
}

/** The mean over all candidates, with a 95% interval from resampling the tasks. */
function meanOf(rows: number[][]): string {
  const items = rows.map((row, group) => ({ group, total: sum(row), count: row.length }));
  const { value, low, high } = bootstrapRatio(
    items,
    ({ total }) => total,
    ({ count }) => count,
  );
  return `${value.toFixed(3)} (${low.toFixed(3)} to ${high.toFixed(3)})`;
}

const ours = await distancesWith(process.env.LAV_KERNELS ?? "auto");
const stock = await distancesWith("off");
console.log(`${precise.flat().length} rewards`);
for (const [name, rows] of Object.entries({ "Our kernels": ours, "llama.cpp's": stock })) {
  console.log(`${name}: ${meanOf(rows)} on average, and ${Math.max(...rows.flat()).toFixed(3)} at most`);
}
const differences = ours.map((row, task) => row.map((distance, index) => distance - stock[task]![index]!));
console.log(`Ours less llama.cpp's: ${meanOf(differences)}`);
