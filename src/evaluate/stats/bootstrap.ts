import { groupBy, sum } from "../../core/lists.js";
import { seededRandom } from "../../core/random.js";
import { dot } from "../../scoring/method/linear-algebra.js";
import type { Estimate } from "../results.js";

const RESAMPLES = 2_000;
const TAIL = 0.025;

/**
 * The percentile bootstrap over `groupCount` independent groups. `statistic` is told how often each group was drawn. It
 * may give NaN for a sample on which it is not defined, and that sample is left out. The draws depend only on the count.
 */
export function bootstrap(groupCount: number, statistic: (draws: Float64Array) => number): Estimate {
  const random = seededRandom(groupCount);
  const draws = new Float64Array(groupCount).fill(1);
  const value = statistic(draws);
  const samples = new Float64Array(RESAMPLES);
  let defined = 0;
  for (let resample = 0; resample < RESAMPLES; resample++) {
    draws.fill(0);
    for (let left = groupCount; left > 0; left--) (draws[Math.floor(random() * groupCount)] as number)++;
    const sample = statistic(draws);
    if (!Number.isNaN(sample)) samples[defined++] = sample;
  }
  const sorted = samples.subarray(0, defined).sort();
  const tail = Math.floor(TAIL * sorted.length);
  return { value, low: sorted[tail] ?? value, high: sorted.at(-1 - tail) ?? value };
}

/**
 * Estimates the sum of the items' numerators over the sum of their denominators, which by default is a plain mean. Items
 * of one group are resampled together.
 */
export function bootstrapRatio<Item extends { group: number }>(
  items: readonly Item[],
  numerator: (item: Item) => number,
  denominator: (item: Item) => number = () => 1,
): Estimate {
  const groups = [...groupBy(items, ({ group }) => group).values()];
  const sumsOf = (valueOf: (item: Item) => number): Float64Array =>
    Float64Array.from(groups, (members) => sum(members.map(valueOf)));
  const [numerators, denominators] = [sumsOf(numerator), sumsOf(denominator)];
  return bootstrap(groups.length, (draws) => dot(numerators, draws) / dot(denominators, draws));
}

/** The chance that a passing run has a higher value than a failing one. A tie counts half. */
export function auc(runs: { value: number; passed: boolean; group: number }[]): Estimate {
  const sorted = runs.toSorted((a, b) => a.value - b.value);
  const groupCount = 1 + runs.reduce((last, { group }) => Math.max(last, group), 0);
  return bootstrap(groupCount, (draws) => {
    let [wins, good, bad, tiedGood, tiedBad] = [0, 0, 0, 0, 0];
    for (const [index, { value, passed, group }] of sorted.entries()) {
      if (passed) tiedGood += draws[group] ?? 0;
      else tiedBad += draws[group] ?? 0;
      if (sorted[index + 1]?.value === value) continue;
      wins += tiedGood * (bad + tiedBad / 2);
      good += tiedGood;
      bad += tiedBad;
      tiedGood = tiedBad = 0;
    }
    return wins / (good * bad);
  });
}
