// Finds lead-ins, such as `Rating:`, in what a model wrote, and turns the tokens after them into readings.
import { sum } from "../../core/lists.js";
import { isLetterScale, type Reading } from "../../core/query.js";
import { readingOf } from "../../core/reading.js";
import type { Token } from "./protocol.js";

/** What may stand between a lead-in and its label: the lead-in's last character, space, and Markdown's emphasis. */
const FILLER = /^[\s:>*]*/;

/** Where a label belongs in a reply. */
export interface LabelPosition {
  index: number;
  /** The end of the lead-in, if the token at `index` begins with it. */
  leadInEnd: string;
}

export const REPLY_START: LabelPosition = { index: 0, leadInEnd: "" };

/** The index of the label that `text` spells, or -1. */
export function rankOf(text: string, labels: string[]): number {
  const word = text.replace(FILLER, "").trimEnd();
  if (isLetterScale(labels)) return labels.indexOf(word);
  return labels.findIndex((label) => label.toLowerCase() === word.toLowerCase());
}

/** Returns undefined if the reply ends before its label. The probabilities of a label's spellings add up. */
export function readingAt(tokens: Token[], { index, leadInEnd }: LabelPosition, labels: string[]): Reading | undefined {
  const token = tokens[index];
  if (!token) return undefined;
  const startOfNumber = /\d$/.test(token.text) && /^\d/.test(tokens[index + 1]?.text ?? "") ? token.text : undefined;
  const shares = labels.map(() => 0);
  let labelsIncludeSpace = false;
  for (const { text, logProbability } of token.top) {
    const rank = text.startsWith(leadInEnd) ? rankOf(text.slice(leadInEnd.length), labels) : -1;
    if (rank < 0 || text === startOfNumber) continue;
    shares[rank] = (shares[rank] ?? 0) + Math.exp(logProbability);
    labelsIncludeSpace ||= text.startsWith(`${leadInEnd} `);
  }
  // If the vocabulary joins a space to each label, a lone space means that the model chose not to write a label.
  const rest = token.text.slice(leadInEnd.length);
  const isFiller = rest.replace(FILLER, "") === "" && !(labelsIncludeSpace && /^\s+$/.test(rest));
  const next = isFiller ? readingAt(tokens, { index: index + 1, leadInEnd: "" }, labels) : undefined;
  const mass = sum(shares);
  if (isFiller && (mass === 0 || (next?.mass ?? 0) > 0)) return next;
  return { probabilities: shares.map((share) => share / mass), mass: Math.min(1, mass) };
}

/** `afterOne` is the token that follows the label 1. Gives undefined if all of the reading goes with the tens. */
export function withoutTens({ probabilities, mass }: Reading, labels: string[], afterOne?: Token): Reading | undefined {
  const digits = afterOne?.top.filter(({ text }) => /^\d/.test(text)) ?? [];
  const shares = probabilities.map((probability) => probability * mass);
  return readingOf(labels, shares, sum(digits.map(({ logProbability }) => Math.exp(logProbability))));
}

/** Whether what looks like a label at this position only begins something else, such as `10` or `N/A`. */
export function beginsLongerWord(tokens: Token[], { index, leadInEnd }: LabelPosition, labels: string[]): boolean {
  const texts = tokens.slice(index).map(({ text }, offset) => text.slice(offset === 0 ? leadInEnd.length : 0));
  const first = texts.findIndex((text) => text.replace(FILLER, "") !== "");
  const [label = "", ...rest] = texts.slice(first, first + 3);
  return /\w$/.test(label) && rankOf(label, labels) >= 0 && /^(\w|\/[a-z])/i.test(rest.join(""));
}

/** The reply after the model's thinking. A chat template may have opened the thinking, so only its end need show. */
export function withoutThinking(reply: string): string {
  const answer = reply.split(/<\/(?:\w+:)?think>|\[\/THINK\]/).at(-1) ?? "";
  return /<(?:\w+:)?think>|\[THINK\]/.test(answer) ? "" : answer;
}

export function hasLeadIn(text: string, leadIn: string): boolean {
  return new RegExp(patternOf(leadIn)).test(text);
}

/** The position after the last `leadIn`, since an analysis may quote it before the verdict. */
export function positionAfter(tokens: Token[], leadIn: string): LabelPosition | undefined {
  const text = tokens.map((token) => token.text).join("");
  const last = [...text.matchAll(new RegExp(patternOf(leadIn), "g"))].at(-1);
  if (!last) return undefined;
  const end = last.index + last[0].length;
  let start = 0;
  for (const [index, token] of tokens.entries()) {
    if (start + token.text.length > end) return { index, leadInEnd: text.slice(start, end) };
    start += token.text.length;
  }
  return { index: tokens.length, leadInEnd: "" };
}

/** Whether a line begins with `leadIn` and holds no more than a label after it. */
export function hasVerdictLine(text: string, leadIn: string): boolean {
  return new RegExp(`^[ *#>-]*${patternOf(leadIn)}[ *]*(?:\\w+\\b[^\\w\\n]*(?:\\d+\\W*?)?)?$`, "m").test(text);
}

/** Removes the lines that give a verdict, because a model that saw one would only copy its label. */
export function withoutVerdict(analysis: string, leadIns: string[]): string {
  const verdict = `^[ *#>-]*(?:${leadIns.map(patternOf).join("|")})(?:[ *]*\\n[ *]*\\w{1,3}\\W*?$|.*)`;
  return analysis.replace(new RegExp(verdict, "gm"), "").trim();
}

/** Models capitalise a lead-in's later words and put it in bold. Its first letter must match, or prose would match too. */
function patternOf(leadIn: string): string {
  const characters = [...leadIn].map((character, index) => {
    if (/[a-z]/i.test(character)) {
      return index === 0 ? character : `[${character.toLowerCase()}${character.toUpperCase()}]`;
    }
    const literal = character.replace(/[$()*+.?[\\\]^{|}]/, "\\$&");
    return index === leadIn.length - 1 ? `\\*{0,2}${literal}` : literal;
  });
  return characters.join("");
}
