import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { InputError, invalid, located, unreadable } from "../core/errors.js";
import { readJson, readText } from "../core/files.js";
import { packagePath } from "../core/paths.js";
import { type Criteria, criteriaFromValue, type Criterion } from "./criteria-values.js";

export type { Criteria, Criterion };

/** Every call needs the built-in sets, and they never change, so each is read once. */
const builtInSets = new Map<string, Criteria>();

export async function resolveCriteria(input?: unknown): Promise<Criteria> {
  if (input === undefined) return builtInCriteria("general");
  if (typeof input !== "string") return criteriaFromValue(input);
  const path = ownPath(input);
  return path === undefined ? builtInCriteria(input) : readCriteria(path);
}

/** Gives a built-in set, even if the user has a file of the same name. */
export async function builtInCriteria(name: string): Promise<Criteria> {
  const set = builtInSets.get(name) ?? (await readCriteria(packagePath("criteria", `${name}.md`)));
  builtInSets.set(name, set);
  return structuredClone(set);
}

/** Whether these ask only what built-in sets ask, however they were given. */
export async function areBuiltIn({ criteria }: Criteria): Promise<boolean> {
  const sets = await Promise.all(builtInNames().map(builtInCriteria));
  const questions = new Set(sets.flatMap((set) => set.criteria.map(({ description }) => description)));
  return criteria.every(({ description }) => questions.has(description));
}

export function builtInNames(): string[] {
  return namesIn(packagePath("criteria"));
}

/** The sets in ./criteria/. */
export function ownNames(): string[] {
  try {
    return existsSync("criteria") && !isFile("criteria") ? namesIn("criteria") : [];
  } catch (error) {
    throw unreadable("./criteria/", error);
  }
}

function namesIn(folder: string): string[] {
  const files = readdirSync(folder).filter((file) => file.endsWith(".md") && file !== "TEMPLATE.md");
  return files.map((file) => basename(file, ".md")).sort();
}

async function readCriteria(path: string): Promise<Criteria> {
  if (extname(path).toLowerCase() === ".json") {
    const value = await readJson(path, { strict: true });
    try {
      return criteriaFromValue(value);
    } catch (error) {
      throw located(path, error);
    }
  }
  const { criteriaFromMarkdown } = await import("./criteria-markdown.js");
  return criteriaFromMarkdown(await readText(path), path);
}

/** Gives undefined for a built-in set. A user's file of the same name wins, so that adding a set breaks nobody's command. */
function ownPath(nameOrPath: string): string | undefined {
  if (nameOrPath.trim() === "") throw invalid("criteria", "a name or a path", nameOrPath);
  const names = builtInNames();
  if (basename(nameOrPath) !== nameOrPath) return nameOrPath;

  const places = [join("criteria", `${nameOrPath}.md`), nameOrPath, join("criteria", nameOrPath)];
  const path = places.find(isFile);
  if (path !== undefined || names.includes(nameOrPath)) return path;
  const fix = `The built-in names are ${names.join(", ")}.`;
  const { diagnostic } = invalid("criteria", "a built-in name, a name in ./criteria/ or a file", nameOrPath, fix);
  throw new InputError("UNREADABLE_FILE", diagnostic);
}

function isFile(path: string): boolean {
  return existsSync(path) && !statSync(path).isDirectory();
}
