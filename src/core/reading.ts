import { sum } from "./lists.js";
import type { Reading } from "./query.js";

/**
 * `shares` has each label's share of the whole vocabulary's probability. `digitAfterOne` is the chance that a digit
 * follows the label 1. That part of its share begins a longer number, such as 10, and is no label.
 * Gives undefined if no label is left with any probability.
 */
export function readingOf(labels: string[], shares: number[], digitAfterOne = 0): Reading | undefined {
  const kept = shares.map((share, rank) => (labels[rank] === "1" ? share * Math.max(0, 1 - digitAfterOne) : share));
  const mass = sum(kept);
  return mass > 0 ? { probabilities: kept.map((share) => share / mass), mass: Math.min(1, mass) } : undefined;
}
