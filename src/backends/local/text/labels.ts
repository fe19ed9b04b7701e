import type { Reading } from "../../../core/query.js";
import type { TokenId } from "../../../addon/bindings.js";
import { field, phrase } from "../../../core/diagnostic.js";
import { InputError, VerifierError } from "../../../core/errors.js";
import { sum } from "../../../core/lists.js";
import { readingOf } from "../../../core/reading.js";
import type { Tokenizer } from "./tokenizer.js";

/** A scale's labels in one vocabulary. */
export class LabelTokens {
  /** What must come between the lead-in and the label: a space, where the vocabulary does not join it to the label. */
  readonly gap: string;
  /** Every spelling of every label. */
  readonly tokens: TokenId[];
  /** The text of the label 1, where the vocabulary spells 10 digit by digit. Only the token after it tells the two apart. */
  readonly one?: string;
  private readonly spellings: TokenId[][];
  /** The labels that would make that 1 the start of a longer number. */
  private readonly digits: TokenId[];

  constructor(
    tokenizer: Tokenizer,
    private readonly labels: string[],
    leadIn: string,
  ) {
    const isOneTokenAfter = (text: string, label: string): boolean => {
      const [before, after] = [tokenizer.plain(text), tokenizer.plain(text + label)];
      return after.length === before.length + 1 && before.every((token, index) => token === after[index]);
    };
    this.gap = labels.every((label) => isOneTokenAfter(leadIn, ` ${label}`)) ? "" : " ";
    this.spellings = labels.map((label) => {
      const texts = casesOf(label).flatMap((text) => [text, ` ${text}`]);
      const single = texts.map((text) => tokenizer.plain(text)).filter((tokens) => tokens.length === 1);
      return [...new Set(single.flatMap((tokens) => [...tokens] as TokenId[]))];
    });
    this.tokens = this.spellings.flat();
    if (labels.includes("1") && tokenizer.plain("10").length > 1) this.one = this.gap ? "1" : " 1";
    this.digits = this.tokens.filter((token) => /^\d$/.test(tokenizer.text([token])));

    const split = this.gap && labels.some((label) => !isOneTokenAfter(`${leadIn} `, label));
    if (split || this.spellings.some(({ length }) => length === 0) || new Set(this.tokens).size < this.tokens.length) {
      throw new InputError("UNSUPPORTED_MODEL", {
        path: ["scale"],
        problem: `this model has no single, distinct token for each of ${labels.join(" ")}`,
        fix: phrase`Try another ${field("scale")}.`,
      });
    }
  }

  /**
   * `probabilities` has one entry for each of `tokens`. The spellings of one label are disjoint, so they add up.
   * `afterOne` has the same for the token that follows `one`.
   */
  read(probabilities: number[], afterOne: number[] = []): Reading {
    const digitAfterOne = sum(afterOne.filter((_, index) => this.digits.includes(this.tokens[index]!)));
    const rest = [...probabilities];
    const shares = this.spellings.map(({ length }) => sum(rest.splice(0, length)));
    const reading = readingOf(this.labels, shares, digitAfterOne);
    if (!reading) throw new VerifierError("ENGINE_FAILED", "The model gave no probability to any label");
    return reading;
  }
}

/** A word counts in any case. A letter counts only as a capital, because "a" and "i" begin sentences and words. */
function casesOf(label: string): string[] {
  return label.length > 1 ? [label, label.toLowerCase(), label.toUpperCase()] : [label];
}
