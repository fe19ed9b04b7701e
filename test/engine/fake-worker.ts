import assert from "node:assert/strict";
import type { Batch } from "../../src/backends/local/plan/batch.js";
import type { Limits } from "../../src/backends/local/plan/limits.js";
import { pictureAt, unmarked } from "../../src/backends/local/plan/tokens.js";

export const END = 0;
export const VERDICT = 7;
/** A token that makes NaN, which spreads to every output until the pool is replaced. */
export const POISON = 99;

/** `layers` is how many were computed for it. */
type Cell = { token: number; layers: number; nan: boolean };

export function sampleAfter(tokens: number[], uniform: number) {
  const hash = tokens.reduce((hash, token) => (hash * 31 + token + 9) % 1009, 0);
  return (hash + Math.floor(uniform * 8)) % 8;
}

/** A worker with no model. It tracks KV allocations independently, and fails on anything that llama.cpp would refuse. */
export class FakeWorker {
  computed = 0;
  decodes = 0;
  restored = 0;
  sizes: number[] = [];
  private poisoned = false;
  private sequences = new Map<number, Cell[]>();
  private saved = new Map<number, Cell[]>();

  constructor(private limits: Limits) {}

  get allocated() {
    return this.sequences.size + this.saved.size;
  }

  run({ steps, feeds, exitLayer = Infinity }: Batch) {
    for (const step of steps) {
      this.apply(step);
      this.checkBudgets();
    }
    if (feeds.length > 0) this.decodes++;
    const text = feeds.filter(({ tokens }) => pictureAt(tokens) === undefined);
    assert(text.reduce((sum, { tokens }) => sum + tokens.length, 0) <= this.limits.batch);
    assert.equal(new Set(feeds.map(({ sequence }) => sequence)).size, feeds.length);
    this.poisoned ||= feeds.some(({ tokens }) => tokens.includes(POISON));
    if (feeds.length > 0 && this.limits.recurrent) {
      for (const cell of [...this.sequences.values()].flat()) cell.layers = Math.min(cell.layers, exitLayer);
    }
    return feeds.map(({ sequence, tokens, output }) => {
      const picture = pictureAt(tokens);
      assert(picture === undefined ? tokens.length > 0 && Math.min(...tokens) >= 0 : tokens.length === 3 + picture);
      const cells = [
        ...(this.sequences.get(sequence) ?? []),
        ...Array.from(tokens, (token) => ({ token, layers: exitLayer, nan: this.poisoned })),
      ];
      this.sequences.set(sequence, cells);
      this.computed += tokens.length;
      this.checkBudgets();
      const seen = cells.map(({ token }) => token);
      if (!output) return {};
      if (this.poisoned || cells.some(({ nan }) => nan)) return { notFinite: true };
      const layers = Math.min(...cells.map((cell) => cell.layers));
      return "read" in output
        ? { probabilities: seen, states: [layers] }
        : { token: sampleAfter(seen.map(unmarked), output.sample) };
    });
  }

  private apply(step: Batch["steps"][number]) {
    switch (step.kind) {
      case "resize":
        assert(this.sequences.size === 0 && step.cells <= this.limits.cells);
        this.poisoned = false;
        return this.sizes.push(step.cells);
      case "fork":
        assert(!this.sequences.has(step.to) && (step.length === undefined || this.limits.partialForks));
        return this.sequences.set(step.to, this.sequences.get(step.from).slice(0, step.length));
      case "drop":
        return assert(this.sequences.delete(step.sequence));
      case "save":
        return this.saved.set(step.slot, structuredClone(this.sequences.get(step.sequence)));
      case "restore":
        assert(!this.sequences.has(step.sequence));
        this.restored++;
        this.sequences.set(step.sequence, this.saved.get(step.slot));
        return this.saved.delete(step.slot);
      case "discard":
        return assert(this.saved.delete(step.slot));
    }
  }

  private checkBudgets() {
    const { sequences, swapCells, stateCells } = this.limits;
    const cells = new Set();
    for (const tokens of this.sequences.values()) for (const token of tokens) cells.add(token);
    assert(cells.size <= this.sizes.at(-1));
    assert([...this.sequences.keys()].every((id) => id >= 0 && id < sequences));
    assert([...this.saved.values()].reduce((sum, tokens) => sum + tokens.length + stateCells, 0) <= swapCells);
  }
}
