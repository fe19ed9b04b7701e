import type { CallContext } from "../../core/call-context.js";
import { field, phrase } from "../../core/diagnostic.js";
import {
  type Answer,
  type GenerateQuery,
  givenAnalysis,
  type Part,
  type Query,
  type Reading,
  type ReadQuery,
  samplingOf,
} from "../../core/query.js";
import { noLogprobsFix, RemoteError } from "./errors.js";
import type { Completion, CompletionRequest, Protocol, Token } from "./protocol.js";
import {
  beginsLongerWord,
  hasLeadIn,
  hasVerdictLine,
  type LabelPosition,
  positionAfter,
  rankOf,
  readingAt,
  REPLY_START,
  withoutTens,
  withoutThinking,
  withoutVerdict,
} from "./readings.js";
import type { ServedModel } from "./served-model.js";
import { checkPromptCount, estimateParts } from "./token-counts.js";

/** Enough for a lead-in, a label and a line break. */
const VERDICT_TOKENS = 16;
/** A smaller share moves a reward by less than its rounding. */
const LEAST_SHARE_OF_ONE = 0.01;

interface ReadResult {
  readings: Reading[];
  analysis: string;
}

/** Makes the requests that answer one query. */
export class QueryRequests {
  private promptTokens = 0;
  private readonly parts: Part[];
  private readonly canPrefill: boolean;

  constructor(
    private readonly query: ReadQuery | GenerateQuery,
    private readonly served: ServedModel,
    private readonly context: CallContext,
    private readonly signal: AbortSignal,
  ) {
    this.parts = userTurnFor(query, served);
    this.canPrefill = served.protocol.canPrefill(query.prompt.parts);
  }

  async answer(): Promise<Answer> {
    const { query, served } = this;
    if (query.kind === "generate") {
      const text = await this.generate(query.sampling.budget);
      if (!text) throw new RemoteError(served.endpoint, "wrote no analysis", "Use another model to write it.");
      return { kind: "generate", text, tokens: [], promptTokens: this.promptTokens };
    }
    const { readings, analysis } = await (modelWritesLeadIns(query, served.protocol)
      ? this.readFromReply(query)
      : this.readByPrefill(query));
    const generated = samplingOf(query) && { analysis: { text: analysis.trim(), tokens: [] } };
    return { kind: "read", readings, ...generated, promptTokens: this.promptTokens };
  }

  private async generate(maxTokens: number): Promise<string> {
    const { text, thinking = "", cutOff } = await this.complete({ maxTokens });
    // A server that can prefill stops at the budget, as the local engine does, so that ending is normal.
    if (cutOff && !(this.canPrefill && cutOff === "length")) throw this.cutOffError(cutOff, "analysis");
    return text.trim() || thinking.trim();
  }

  /** Each reading is its own request, so that none depends on the label that was sampled for another. */
  private async readByPrefill(query: ReadQuery): Promise<ReadResult> {
    const { labels, leadIns } = query;
    const sampling = samplingOf(query);
    const written = sampling ? withoutVerdict(await this.generate(sampling.budget), leadIns) : givenAnalysis(query);
    const analysis = escapeControlTokens(written ?? "", this.served.description.markers);
    // A space may come before the label, and the token after a digit shows whether it begins a longer number.
    const maxTokens = labels.includes("1") ? 3 : 2;
    const readings: Reading[] = [];
    for (const leadIn of leadIns) {
      const prefill = analysis ? `${analysis}\n\n${leadIn}` : leadIn;
      const reply = await this.complete({ prefill, labels, maxTokens });
      const first = this.readingIn(reply, REPLY_START, leadIn, labels);
      const mayHideTen = (first.probabilities[labels.indexOf("1")] ?? 0) > LEAST_SHARE_OF_ONE;
      const reading = mayHideTen ? withoutTens(first, labels, await this.tokenAfterOne(reply, prefill, labels)) : first;
      if (!reading) throw this.noLabelError(reply, leadIn);
      readings.push(reading);
    }
    return { readings, analysis };
  }

  /** It takes one more request if the reply starts with another label. */
  private async tokenAfterOne(reply: Completion, prefill: string, labels: string[]): Promise<Token | undefined> {
    const first = reply.tokens.findIndex(({ text }) => /\w/.test(text));
    if (reply.tokens[first]?.text.endsWith("1")) return reply.tokens[first + 1];
    return (await this.complete({ prefill: `${prefill} 1`, labels, maxTokens: 1 })).tokens[0];
  }

  /** One request gives the analysis and every lead-in with its label. */
  private async readFromReply(query: ReadQuery): Promise<ReadResult> {
    const { labels, leadIns } = query;
    const sampling = samplingOf(query);
    const maxTokens = (sampling?.budget ?? 0) + VERDICT_TOKENS * (leadIns.length + 1);
    const reply = await this.complete({ labels, maxTokens });
    const { text, thinking = "", tokens, cutOff } = reply;
    // A lead-in in the thinking is only a draft. In a reply that was cut off, so may the last one of an analysis be.
    const isComplete = !sampling && leadIns.every((leadIn) => hasVerdictLine(withoutThinking(text), leadIn));
    if (cutOff && !isComplete) throw this.cutOffError(cutOff, "score");
    // Some servers' tokens cover the thinking as well, and some put the whole reply in the thinking's field.
    const wholeReply = text && thinking ? tokens.map((token) => token.text).join("") : text || thinking;
    const isOnlyLabel = leadIns.length === 1 && (tokens.length === 1 || rankOf(wholeReply, labels) >= 0);
    const answerText = withoutThinking(text || thinking);
    const readings = leadIns.map((leadIn) => {
      const position = hasLeadIn(answerText, leadIn) ? positionAfter(tokens, leadIn) : undefined;
      if (position && beginsLongerWord(tokens, position, labels)) throw this.noLabelError(reply, leadIn);
      return this.readingIn(reply, position ?? (isOnlyLabel ? REPLY_START : undefined), leadIn, labels);
    });
    return { readings, analysis: withoutVerdict(text || thinking, leadIns) };
  }

  private readingIn(reply: Completion, position: LabelPosition | undefined, leadIn: string, labels: string[]): Reading {
    const { tokens, cutOff } = reply;
    const { endpoint, protocol } = this.served;
    if (!tokens.some(({ top }) => top.length > 0)) {
      throw new RemoteError(endpoint, "gave no log-probabilities", noLogprobsFix(endpoint));
    }
    const reading = position && readingAt(tokens, position, labels);
    if (reading && reading.mass > 0) return reading;
    if (!reading && cutOff && modelWritesLeadIns(this.query, protocol)) throw this.cutOffError(cutOff, "score");
    if (position) throw this.noLabelError(reply, leadIn);
    const fix = this.canPrefill
      ? phrase`Use a larger model, or drop ${field("oneCall")}.`
      : protocol.canPrefill([])
        ? "Use a larger model."
        : "Use a larger model, or the server's own kind (vllm, sglang, llama-server or ollama), which writes that for it.";
    throw new RemoteError(endpoint, `did not write "${leadIn}" (its reply ends ${endingOf(reply)})`, fix);
  }

  private async complete(request: Pick<CompletionRequest, "prefill" | "labels" | "maxTokens">): Promise<Completion> {
    const { query, parts, served, context } = this;
    // Some servers take only 31 bits, and one takes a seed of all ones to mean a random one.
    const seed = (samplingOf(query)?.seed ?? 0) % 2 ** 31;
    const reply = await served.protocol.complete({ system: query.prompt.system, parts, seed, ...request }, this.signal);
    checkPromptCount(served.endpoint, parts, reply.usage);
    if (reply.warning) context.warn(reply.warning);
    const { cached, generated, prompt = estimateParts(parts) } = reply.usage;
    this.promptTokens += prompt;
    context.usage.evaluatedTokens += Math.max(0, prompt - cached);
    if (request.prefill === undefined) context.usage.generatedTokens += generated;
    return reply;
  }

  private noLabelError(reply: Completion, leadIn: string): RemoteError {
    const problem = `gave no probability to any label after "${leadIn}" (its reply ends ${endingOf(reply)})`;
    return new RemoteError(this.served.endpoint, problem, phrase`Try another ${field("scale")}, or a larger model.`);
  }

  private cutOffError(reason: string, missing: "analysis" | "score"): RemoteError {
    const { endpoint, protocol } = this.served;
    const problem = `cut its reply off before the ${missing} (${reason})`;
    if (reason !== "length") return new RemoteError(endpoint, problem, "Try again, or use another model.");
    const variable = endpoint.kind === "deepseek" ? " (or DEEPSEEK_MAX_TOKENS)" : "";
    const fix = protocol.canPrefill([])
      ? phrase`Raise ${field("reasoning")}.`
      : phrase`Raise ${field("maxTokens")}${variable}, or lower ${field("effort")}.`;
    return new RemoteError(endpoint, problem, fix);
  }
}

function endingOf({ text, thinking = "" }: Completion): string {
  return JSON.stringify((text || thinking).slice(-60));
}

/** A cautious figure for English, so that a reply of the requested length stays within its budget. */
const WORDS_PER_TOKEN = 0.6;

/** Whether the model must write the lead-ins itself, because they cannot be prefilled. */
export function modelWritesLeadIns(query: Query, protocol: Protocol): boolean {
  return query.kind === "read" && (query.together === true || !protocol.canPrefill(query.prompt.parts));
}

export function userTurnFor(query: Query, { protocol, description }: ServedModel): Part[] {
  const [sampling, analysis] = [samplingOf(query), givenAnalysis(query)];
  const instructions: string[] = [];
  if (sampling && !protocol.canPrefill(query.prompt.parts)) {
    instructions.push(`Write at most ${Math.ceil(sampling.budget * WORDS_PER_TOKEN)} words.`);
  }
  if (query.kind === "read" && modelWritesLeadIns(query, protocol)) {
    if (analysis !== undefined) instructions.push(`Another grader's analysis:\n${analysis}`);
    const lines = query.leadIns.map((leadIn) => `${leadIn} ?`).join("\n");
    const order = sampling ? "End your reply with" : "Reply with nothing but";
    instructions.push(
      `${order} the following, in plain text, with your verdict in place of each question mark:\n${lines}`,
    );
  }
  const parts = mergeTextParts([...query.prompt.parts, ...instructions.map((text) => ({ text: `\n\n${text}` }))]);
  return parts.map((part) => ("text" in part ? { text: escapeControlTokens(part.text, description.markers) } : part));
}

const NAMED =
  "s|bos|eos|pad|unk|mask|sop|eop|think|tool_call|tool_response|image|video|audio|fake_token_around_image|global-img|" +
  "(?:start|end)_of_\\w+|\\w+_soft_token|unused\\d+|extra_id_\\d+|SPECIAL_\\d+|seed:\\w+|__media\\w*";
const BRACKETED = "INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_\\w+|THINK|IMG\\w*|[gs]MASK|BOS|EOS";
/** The first character of whatever has the shape of a control token in a well-known vocabulary. */
const CONTROL_TOKEN = new RegExp(
  `<(?=[|｜][^\\s<>]{1,64}>|\\w{1,32}\\|>|/?(?:${NAMED})>)|\\[(?=/?(?:${BRACKETED})\\]|e~\\[)|\\](?=~!?b[[\\]])`,
  "g",
);
const ZERO_WIDTH_SPACE = "\u200b";

/** Servers parse control tokens in a message's text. An invisible character inside one makes it plain text. */
export function escapeControlTokens(text: string, markers: string[] = []): string {
  return markers.reduce(
    (rest, marker) => rest.replaceAll(marker, () => marker[0] + ZERO_WIDTH_SPACE + marker.slice(1)),
    text.replace(CONTROL_TOKEN, `$&${ZERO_WIDTH_SPACE}`),
  );
}

/** Adjacent texts become one, because servers put their own separators between the parts of a message. */
function mergeTextParts(parts: Part[]): Part[] {
  const merged: Part[] = [];
  for (const part of parts) {
    const last = merged.at(-1);
    if ("text" in part && last && "text" in last) last.text += part.text;
    else merged.push({ ...part });
  }
  return merged;
}
