import { describe, expect, test } from "vitest";
import {
  chatReply,
  type Position,
  problem,
  remoteVerifier,
  scoreOnce,
  standIn,
  top,
  withoutProviderVariables,
  worth,
} from "./stand-in.js";

withoutProviderVariables();

async function scoreReply(model: string, reply: object, options = {}) {
  const { baseUrl } = await standIn(() => reply);
  return scoreOnce(model, { baseUrl, ...options });
}

test("a 1 that would go on to 10 is no label, although the server wrote another digit", async () => {
  const { baseUrl } = await standIn(({ body }) =>
    chatReply(
      body.messages.at(-1).content.endsWith(" 1")
        ? [top({ "0": 0.75, ".": 0.25 })]
        : [
            " ",
            [
              ["9", 0.6],
              ["1", 0.4],
            ],
            ".",
          ],
    ),
  );
  const { rewards, mass } = await scoreOnce("vllm:m", { baseUrl, scale: "digits" });
  expect([rewards[0], mass]).toEqual([expect.closeTo((0.6 + 0.1 / 9) / 0.7, 9), expect.closeTo(0.7, 9)]);
});

test("a 1 that surely goes on to 10, with no other label beside it, is an error and not a reward", async () => {
  const { baseUrl } = await standIn(({ body }) =>
    chatReply([body.messages.at(-1).content.endsWith(" 1") ? "0" : top({ " Ten": 0.6, " 1": 0.4 })]),
  );
  await expect(scoreOnce("vllm:m", { baseUrl, scale: "digits" })).rejects.toThrow("gave no probability to any label");
});

describe.each([
  ["vllm:m", []],
  ["sglang:m", []],
  ["openai:m", ["Rating", ":"]],
])("at the label, through %s", (model, tag) => {
  test.each([
    ["a word that starts with a label is none", { Task: 0.5, A: 0.3, T: 0.2 }, 0.6, 0.5],
    ["spellings add up", { T: 0.4, A: 0.3, " A": 0.3 }, 0.6, 1],
    ["a small letter is a word, not a label", { " a": 0.4, " A": 0.1, " T": 0.4, " i": 0.1 }, 0.2, 0.5],
    ["a vocabulary's own spelling of a space", { ĠA: 0.7, "▁T": 0.3 }, 0.7, 1],
    ["a tag's closing character joined to the label", { ">A": 0.4, ":A": 0.4, ":T": 0.2 }, 0.8, 1],
    ["an apostrophe makes no label", { " A": 0.6, "'t": 0.4 }, 1, 0.6],
  ])("%s", async (_, shares, reward, mass) => {
    const result = await scoreReply(model, chatReply([...tag, top(shares)]));
    expect(result.rewards[0]).toBeCloseTo(reward, 9);
    expect(result.mass).toBeCloseTo(mass, 9);
  });

  test.each([[[]], [["T"]]])("a sampled space is read where it is, with a warning (then %j)", async (next) => {
    const space = top({ " ": Math.exp(-0.116), " A": Math.exp(-2.616), " B": Math.exp(-4.366) });
    const { rewards, mass, warnings } = await scoreReply(model, chatReply([...tag, space, ...next]));
    expect([rewards[0].toFixed(4), mass.toFixed(3)]).toEqual(["0.9922", "0.086"]);
    expect(warnings).toEqual([expect.stringContaining("8.6% of the model's probability (low mass)")]);
  });

  test("a digit is read after the space that its vocabulary splits off", async () => {
    const reply = chatReply([...tag, top({ " ": 0.99, "0 ": 0.01 }), top({ 9: 0.75, 0: 0.25 })]);
    const { rewards, mass } = await scoreReply(model, reply, { scale: "digits" });
    expect([rewards[0], mass]).toEqual([expect.closeTo(0.75, 9), expect.closeTo(1, 9)]);
  });

  test("yes and no count in any case", async () => {
    const reply = chatReply([
      ...tag.map((token) => token.replace("Rating", "Answer")),
      top({ " yes": 0.5, " Yes": 0.25, " NO": 0.25 }),
    ]);
    expect((await scoreReply(model, reply, { scale: "yes-no" })).rewards[0]).toBeCloseTo(0.75, 9);
  });

  test("the 1 of 10 is no label", async () => {
    await expect(scoreReply(model, chatReply([...tag, " ", "1", "0"]), { scale: "digits" })).rejects.toThrow(
      "gave no probability to any label",
    );
  });

  test("a reasoning parser that leaves the content null changes nothing", async () => {
    const message = { content: null, reasoning: `${tag.join("")} A` };
    const { rewards } = await scoreReply(model, chatReply([...tag, worth(0.9)], { message }));
    expect(rewards[0]).toBeCloseTo(0.9, 9);
  });

  test.each([
    ["null", null],
    ["empty", { content: [] }],
    ["for the sampled token alone", { content: [{ token: "Rating: A", logprob: 0, top_logprobs: [] }] }],
  ])("log-probabilities that are %s are an error", async (_, logprobs) => {
    await expect(scoreReply(model, chatReply([...tag, " A"], { logprobs }))).rejects.toMatchObject({
      code: "REMOTE_FAILED",
      message: expect.stringMatching(/gave no log-probabilities\n.*`reasoner`/),
    });
  });

  test("no label among the alternatives is an error", async () => {
    await expect(scoreReply(model, chatReply([...tag, " Good"]))).rejects.toThrow(
      /gave no probability to any label after "Rating:" \(its reply ends ".* Good"\)\nTry another `scale`/,
    );
  });
});

test.each([
  ["0", 1, 0.4],
  [".", 0.6 / 9 + 0.4, 1],
])("after a prefill, a 1 that is followed by %j gives the reward %f", async (next, reward, mass) => {
  const positions: Position[] = [" ", Object.entries({ 1: 0.6, 9: 0.4 }), next];
  const { baseUrl } = await standIn(({ body }) => chatReply(positions.slice(0, body.max_tokens)));
  const result = await scoreOnce("vllm:m", { baseUrl, scale: "digits" });
  expect([result.rewards[0], result.mass]).toEqual([expect.closeTo(reward, 9), expect.closeTo(mass, 9)]);
});

describe("where the model writes the tag", () => {
  test.each<[string, Position[]]>([
    ["the last one counts", ["It says ", "Rating", ":", worth(0.1), ".\n", "Rating", ":", worth(0.8)]],
    ["a token may close it and hold the label", ["Rating", top({ ":A": 0.4, ": T": 0.1, " A": 0.5 })]],
    ["it may be in bold", ["**", "Rating", ":**", worth(0.8)]],
    ["its word may be in bold", ["**", "Rating", "**:", worth(0.8)]],
    ["the label may be in bold", ["Rating", ":", top({ " **": 0.99, " T": 0.01 }), top({ A: 0.8, T: 0.2 }), "**"]],
    ["it may follow a thought that the template opened", ["Rating: T", "</think>", "Rating", ":", worth(0.8)]],
    ["later prose is no tag", ["Rating", ":", worth(0.8), "\nWhy this", " rating", ":", " I", " checked"]],
    ["a reply that is one label needs none", [worth(0.8)]],
  ])("%s", async (_, positions) => {
    expect((await scoreReply("openai:m", chatReply(positions))).rewards[0]).toBeCloseTo(0.8, 9);
  });

  test("each slot has its own, in any order and case", async () => {
    const reply = chatReply(["Rating for Response 2:", worth(0.2), "\nRating for response 1:", worth(0.7)]);
    const { baseUrl, requests } = await standIn(() => reply);
    const verifier = await remoteVerifier("openai:m", { baseUrl, repeats: 1 });
    const { rewards } = await verifier.compare({ problem, a: "4", b: "5" });
    expect(rewards).toEqual([expect.closeTo(0.7, 9), expect.closeTo(0.2, 9)]);
    expect(requests[0].body.messages[1].content).toMatch(/\nRating for response 1: \?\nRating for response 2: \?$/);
  });

  test.each<[string, Position[], object?]>([
    ["a draft in a thought", ["<think>", "Rating", ":", " T", "</think>", "I give it A"]],
    ["a thought's first word", ["I", " think", "A"], { message: { reasoning: "I think", content: "A" } }],
    ["the start of a longer word", ["Rating", ":", " N", "/A"]],
  ])("%s is no score", async (_, positions, choice) => {
    await expect(scoreReply("openai:m", chatReply(positions, choice))).rejects.toThrow(/"Rating:" \(its reply ends/);
  });

  test("a draft in a thought that the template opened is no score", async () => {
    const reply = chatReply(["Rating", ":", " 0", "\nNo, I misread it.", "</think>", "\nThe response is right."]);
    await expect(scoreReply("openai:m", reply, { scale: "digits", reasoning: 64 })).rejects.toMatchObject({
      code: "REMOTE_FAILED",
      problem: expect.stringMatching(/^did not write "Rating:"/),
    });
  });

  test("a reply without it is an error that quotes the reply", async () => {
    await expect(scoreReply("openai:m", chatReply(["A", " fine", " answer"]))).rejects.toThrow(
      /did not write "Rating:" \(its reply ends "A fine answer"\)\n.*own kind/,
    );
  });

  test.each<[string, Position[]]>([
    ["before it", ["Let me", " think"]],
    ["just after it", ["Done.\n", "Rating", ":"]],
    ["after quoting it", ["It says ", "Rating", ":", " A", ", but"]],
    ["in a thought", ["<think>", "\nRating", ":", " A", "\nWait"]],
    ["after a word that is a label", ["A"]],
  ])("a reply cut off %s is an error", async (_, positions) => {
    await expect(scoreReply("openai:m", chatReply(positions, { finish_reason: "length" }))).rejects.toThrow(
      /cut its reply off before the score \(length\)\nRaise `maxTokens`/,
    );
  });

  test("a reply cut off after its verdict is read, unless an analysis may have drafted it", async () => {
    const reply = chatReply(["Rating", ":", worth(0.8), "\nBecause"], { finish_reason: "length" });
    expect((await scoreReply("openai:m", reply)).rewards[0]).toBeCloseTo(0.8, 9);
    await expect(scoreReply("openai:m", reply, { reasoning: 9 })).rejects.toThrow("cut its reply off before the score");
  });
});
