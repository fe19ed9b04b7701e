// Reads files and standard input, within the limits and with errors that name them. All text is UTF-8.
import { createReadStream, type Stats } from "node:fs";
import { stat } from "node:fs/promises";
import { unreadable } from "./errors.js";
import { parseJson, parseStrictJson } from "./json.js";
import { LIMITS, tooLarge } from "./limits.js";

const LARGE_CHUNK = 2 ** 20;

const LINE_FEED = 0x0a;

/** What messages call a path. */
export function nameOf(path: string): string {
  return path === "-" ? "standard input" : path;
}

export function statOf(path: string, name = path): Promise<Stats> {
  return stat(path).catch((error: unknown) => Promise.reject(unreadable(name, error)));
}

/** Counts as it goes, because a pipe or a download has no size that can be trusted. */
export async function collect(chunks: AsyncIterable<Uint8Array>, name: string, limit: number): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw tooLarge({ source: name }, limit, "bytes");
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

/** Reads a file, or standard input for `-`. */
export async function readBytes(path: string, name = nameOf(path)): Promise<Buffer> {
  const size = path === "-" ? 0 : (await statOf(path, name)).size;
  if (size > LIMITS.fileBytes) throw tooLarge({ source: name }, LIMITS.fileBytes, "bytes", size);
  try {
    // Each read allocates a whole chunk, so only a large file gets large ones.
    const highWaterMark = size > LARGE_CHUNK ? LARGE_CHUNK : undefined;
    const stream = path === "-" ? process.stdin : createReadStream(path, { highWaterMark });
    return await collect(stream, name, LIMITS.fileBytes);
  } catch (error) {
    throw unreadable(name, error);
  }
}

/**
 * Drops a byte-order mark, and turns CRLF into LF. A byte that is not UTF-8 is an error in what people configure. In a
 * run, which holds whatever a program printed, `replacing` makes it U+FFFD.
 */
export function decodeText(bytes: Uint8Array, name: string, { replacing = false } = {}): string {
  try {
    return new TextDecoder("utf-8", { fatal: !replacing }).decode(bytes).replaceAll("\r\n", "\n");
  } catch (error) {
    throw unreadable(name, error);
  }
}

export async function readText(path: string): Promise<string> {
  return decodeText(await readBytes(path), nameOf(path));
}

/** `strict` is for the files that people write by hand, in which a key that occurs twice is a mistake. */
export async function readJson(path: string, { strict = false } = {}): Promise<unknown> {
  return (strict ? parseStrictJson : parseJson)(await readText(path), nameOf(path));
}

export interface Line {
  /** Counted from 1. */
  number: number;
  /** Without the line feed. A line that is past the limit has none. */
  bytes?: Buffer;
  /** How many bytes of the input lie before the next line. */
  end: number;
}

/**
 * Streams the lines of a file of any size, or of standard input for `-`. They stay bytes, so that a bad one costs only
 * itself. Only a line feed ends one: `readline` also splits at the carriage returns with which a progress bar redraws.
 * `content` stands in for the bytes of a file that is compressed.
 */
export async function* splitLines(path: string, content?: AsyncIterable<Buffer>): AsyncGenerator<Line> {
  let [number, end, size] = [0, 0, 0];
  let parts: Buffer[] = [];
  const add = (part: Buffer): void => {
    size += part.length;
    if (size > LIMITS.fileBytes) parts = [];
    else parts.push(part);
  };
  const take = (lineFeeds: number): Line => {
    const bytes = size > LIMITS.fileBytes ? undefined : Buffer.concat(parts);
    [number, end, size, parts] = [number + 1, end + size + lineFeeds, 0, []];
    return { number, bytes, end };
  };
  try {
    for await (const chunk of content ??
      ((path === "-" ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>)) {
      let start = 0;
      for (let feed; (feed = chunk.indexOf(LINE_FEED, start)) !== -1; start = feed + 1) {
        add(chunk.subarray(start, feed));
        yield take(1);
      }
      add(chunk.subarray(start));
    }
    yield take(0);
  } catch (error) {
    throw unreadable(nameOf(path), error);
  }
}

/** Any line may start with a byte-order mark, as it does in files joined by `cat`. `file` is what messages call its file. */
export function lineText({ number, bytes }: Line, file: string, options?: { replacing: boolean }): string {
  const source = `${file}, line ${number}`;
  if (!bytes) throw tooLarge({ source }, LIMITS.fileBytes, "bytes");
  return decodeText(bytes, source, options);
}

export async function* readLines(path: string, options?: { replacing: boolean }): AsyncGenerator<string> {
  for await (const line of splitLines(path)) yield lineText(line, nameOf(path), options);
}
