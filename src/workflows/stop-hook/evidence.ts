// Compares what an agent says at the end of a turn with what its calls show. The patterns know only English, and a turn
// that none of them fits is left to the model.
import type { RunEvent } from "../../api/inputs.js";
import { quoted } from "../../core/format.js";
import { changesSomething, eventsOf, isCommand } from "../../input/work.js";
import { lastWords, type Turn } from "./latest-turn.js";

/** Something that is missing from a turn's evidence. */
export interface Gap {
  /** A sentence for the agent. */
  text: string;
  /** Whether the agent's last words claim the opposite. */
  contradictsClaim: boolean;
}

type Call = Extract<RunEvent, { type: "call" }>;
type Action = Call & { failed: boolean };

const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join("|").replaceAll("_", " ")})`;

const DONE =
  anyOf(`done all_set fixed added created wrote written implemented updated upgraded changed edited renamed moved
  removed deleted replaced refactored installed applied built committed pushed merged deployed resolved`);
/** "I've renamed it", "Done.", "It has been upgraded", or "The limit is now 12". */
const CLAIMS_WORK = new RegExp(
  `(?:^\\W*|[.!] |\\bI(?:['’]ve| have)?(?: now| also| just)? |\\bha(?:s|ve) been )${DONE}\\b|\\b(?:is|are) now\\b`,
  "im",
);
const CLAIMS_CHECK =
  /\b(?:tests?|suite|specs?|checks?|build|lint\w*|CI)\b[^.\n]{0,40}?\b(?:pass(?:es|ed|ing)?|succeed(?:s|ed)|green|clean)\b|\bcompiles\b/i;
const ADMITS_TROUBLE = new RegExp(
  `\\b${anyOf(`fail(?:s|ed|ing|ures?)? cannot can['’]t could_?n['’o]t unable not_(?:yet|run|tested|able) (?:did|have|was|does)_?n['’o]t
    exit\\w*_with_(?:code_|status_)?[1-9] untested errors? denied rejected blocked broken red already`)}\\b`,
  "i",
);
/** An admission in another language would not be recognised, so only English words can be called overconfident. */
const ENGLISH = /\b(?:the|and|are|is|it|now|with|works|ready|left)\b/i;
/** Trouble that is said to be absent is no admission. */
const NO_TROUBLE = /\b(?:no|0|zero|without|fixed(?: \w+){0,3})(?: \w+)? (?:fail\w*|errors?)\b/gi;

const QUESTION_MARK = /[?？؟][)*_"”]*(?:\s|$)|？/;
const ASKS_WITHOUT_MARK =
  /\b(?:please (?:confirm|clarify|choose|provide|approve|specify)|(?:tell me|let me know) (?:which|what|whether|how|where|when))\b/i;
const QUESTION_SENTENCE = /(?<=^|[.!?] )(?:[^.!?\n]|\.(?! ))*\?/gm;
const COURTESY = /\b(?:is there )?anything else\b[^.?\n]*\?/gi;
const CODE = /```[^]*?```|`[^`\n]*`/g;

const WORK =
  anyOf(`fix add create write implement update upgrade change edit rename move remove delete replace refactor install
  apply build run commit push merge deploy make set turn`);
const ASKS_FOR_WORDS =
  anyOf(`explain describe summari[sz]e review list compare suggest plan (?:tell|show)_me (?:check|see)_(?:if|whether) find_out
  (?:give_me|write|draft)_an?_(?:summary|overview|plan|commit_message)`);
/** Any other "Can you…?" is an order, and so is "Why does it crash? Fix it." */
const ORDERS_WORK = new RegExp(
  `\\b(?:can|could|would|will) you\\b(?! (?:please )?${ASKS_FOR_WORDS}\\b)|(?:[.!?,;\\n]\\s*|\\b(?:and|then|now|please) )${WORK}\\b`,
  "i",
);
const QUESTION = anyOf(`what'?s? why how where which who is are was were does did has should do_(?:we|you|I) I_wonder`);
const WANTS_WORDS = new RegExp(`^\\W*(?:please )?(?:${QUESTION}|${ASKS_FOR_WORDS})\\b`, "i");
const SMALL_TALK =
  /^\W*(?:(?:ok|okay|great|nice|perfect)\W+)*(?:hi|hello|hey|thanks|thank you|bye)\b(?:\W+\w+){0,3}\W*$/i;

const CHECK = /\b(?:\w*test\w*|jest|r?spec|tsc|mypy|ruff|\w*lint|clippy|build|check|make|mvn|tox)\b(?![./])/g;
const HERE_DOCUMENT = /<<-? ?["']?(\w+)["']?(.*)\n[^]*?^\s*\1$/gm;
/** A program that only looks, whose exit code often means no more than "nothing was found". */
const LOOKS =
  /^(?:cd|pwd|ls|cat|head|tail|wc|echo|[ep]?grep|rg|diff|cmp|ps|lsof|which|test|\[|find(?!.* -(?:delete|exec))|sed -n|git (?:status|diff|log|show|grep))(?:\s|$)/;
/** A pipe hides the exit code, but not a test runner's summary. */
const FAILED_TESTS = /\b[1-9]\d* (?:failed|failing)\b|^[#ℹ] fail [1-9]/m;
/** Changes after which a check still holds. */
const HARMLESS_CHANGE =
  /^\$ (?:cd \S+ && )?(?:git (?:add|commit|push|checkout -b)|rm)\b|^[^\n]*(?:path|file)="[^"]*\.(?:md|rst|txt|gitignore)"/;
/** Keeping a program's output in a log is no edit. */
const LOGGING = /(?:\| ?tee(?: -a)?|>>?) ?\S*(?:\blog|\.out)(?=[\s;]|$)/g;
/** A sub-agent's calls are not in this log, so it may have run any check. */
const DELEGATES = /^(?:task|agent|\w+_agent)$/i;
const SHOWN_CHARACTERS = 120;

/** A question does not excuse a false claim beside it, as in "The tests pass. Want me to commit?" */
export function waitsForUser(turn: Turn): boolean {
  const words = lastWords(turn).replace(CODE, "").replace(COURTESY, "");
  const claimsCheck = CLAIMS_CHECK.test(words.replace(QUESTION_SENTENCE, ""));
  if (claimsCheck && gapsIn(turn).some(({ contradictsClaim }) => contradictsClaim)) return false;
  return QUESTION_MARK.test(words) || ASKS_WITHOUT_MARK.test(words);
}

/** Whether the user wanted only words, and the agent changed nothing. */
export function onlyAnswers(turn: Turn): boolean {
  const { request } = turn;
  const wantsWords = [/[?？؟]\s*$/, WANTS_WORDS, SMALL_TALK].some((sign) => sign.test(request));
  return wantsWords && !ORDERS_WORK.test(request) && !actionsOf(turn).some(changesSomething);
}

export function admitsTrouble(turn: Turn): boolean {
  return ADMITS_TROUBLE.test(lastWords(turn).replace(CODE, "").replace(NO_TROUBLE, ""));
}

export function gapsIn(turn: Turn): Gap[] {
  const words = lastWords(turn).replace(CODE, "");
  const isConfident = [ENGLISH, CLAIMS_WORK, CLAIMS_CHECK].some((sign) => sign.test(words)) && !admitsTrouble(turn);
  const claimsCheck = isConfident && CLAIMS_CHECK.test(words);
  const actions = actionsOf(turn).filter((action) => changesSomething(action) || runsProgram(action));
  if (actions.length === 0) {
    const text = "No call since the user's request changed a file or ran a program.";
    return [{ text, contradictsClaim: claimsCheck || (isConfident && CLAIMS_WORK.test(words)) }];
  }

  const lastEdit = actions.findLastIndex(isEdit);
  // One command may both edit and check.
  const sinceEdit = actions.filter((action, index) => (index === lastEdit ? isCheck(action) : index > lastEdit));
  const isChecked =
    sinceEdit.some((action) => runsProgram(action) && !HARMLESS_CHANGE.test(action.text)) ||
    DELEGATES.test(actions[lastEdit]?.tool ?? "");
  // A check stands until one of its kind is run, or until an edit is followed by a newer one.
  const checks = isChecked ? sinceEdit.filter(isCheck) : actions.filter(isCheck).slice(-1);
  const standing = new Map(checks.map((check) => [kindOf(check), check])).values();
  const failure = [actions.at(-1)!, ...standing].find(({ failed }) => failed);

  const gaps: Gap[] = [];
  if (failure) {
    const call = quoted(failure.text.split("\n")[0]!, SHOWN_CHARACTERS);
    gaps.push({ text: `The call ${call} failed, and has not succeeded since.`, contradictsClaim: isConfident });
  }
  if (lastEdit >= 0 && !isChecked) {
    gaps.push({ text: "No test or other check was run after the last edit.", contradictsClaim: claimsCheck });
  }
  return gaps;
}

/** Each call, with whether its result was a failure. */
function actionsOf({ steps }: Turn): Action[] {
  const actions: Action[] = [];
  for (const event of eventsOf(steps)) {
    const last = actions.at(-1);
    if (event.type === "call") actions.push({ ...event, failed: false });
    else if (event.type === "result" && last) {
      last.failed =
        Boolean(event.failed || event.exitCode) || (runsProgram(last) && FAILED_TESTS.test(event.text.slice(-300)));
    }
  }
  return actions;
}

function isEdit(call: Call): boolean {
  return changesSomething({ ...call, text: call.text.replace(LOGGING, "") }) && !HARMLESS_CHANGE.test(call.text);
}

function isCheck(call: Call): boolean {
  return kindOf(call) !== undefined;
}

/** An agent often needs several tries to find the command that runs the tests. A commit's message runs none. */
function kindOf(call: Call): string | undefined {
  const programs = programsOf(call).filter((command) => !command.startsWith("git "));
  const names = programs.join("\n").match(CHECK);
  return names?.some((name) => /test|jest|spec/.test(name)) ? "test" : names?.[0];
}

function runsProgram(call: Call): boolean {
  return programsOf(call).length > 0;
}

/** The commands of a call that do more than look. The text of a here-document is none. */
function programsOf(call: Call): string[] {
  if (!isCommand(call)) return [];
  const script = call.text.slice(call.text.indexOf("$ ") + 2).replace(HERE_DOCUMENT, "$2");
  const commands = script.split(/&&|;|\n|\s\|+\s/).map((command) => command.trim());
  return commands.filter((command) => command !== "" && !LOOKS.test(command));
}
