import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { availableParallelism, freemem, totalmem } from "node:os";
import type { Bindings, Gpu } from "../../../addon/bindings.js";
import { type Device, deviceMissing } from "../../../addon/variant.js";
import { addressSpace } from "../../../core/environment.js";

export interface Machine {
  gpus: Gpu[];
  /** Whether the GPUs use the host's memory, as integrated ones and Apple's do. */
  unifiedMemory: boolean;
  freeBytes: number;
  /** The cores that are worth a compute thread. */
  cores: number;
}

const SMT_FILE = "/sys/devices/system/cpu/smt/active";

export function describeMachine(addon: Pick<Bindings, "gpus">, device: Device): Machine {
  const gpus = device === "cpu" ? [] : addon.gpus();
  if (gpus.length === 0 && device !== "cpu" && device !== "auto") throw deviceMissing(device);
  const appleSilicon = process.platform === "darwin" && process.arch === "arm64";
  // Only Linux counts the file cache as free.
  const free = process.platform === "linux" ? freemem() : totalmem() * 0.75;
  return {
    gpus,
    unifiedMemory: appleSilicon || gpus.some(({ integrated }) => integrated),
    freeBytes: Math.min(free, process.constrainedMemory() || Infinity, addressSpace()?.free ?? Infinity),
    cores: appleSilicon ? performanceCores() : physicalCores(),
  };
}

/** A second thread on one core only competes for its vector units. */
function physicalCores(): number {
  const threads = availableParallelism();
  const paired = existsSync(SMT_FILE) ? readFileSync(SMT_FILE, "utf8").startsWith("1") : process.arch === "x64";
  return paired && threads > 4 ? Math.ceil(threads / 2) : threads;
}

/** The threads of a batch wait for the slowest, so one on an efficiency core would slow them all. */
function performanceCores(): number {
  const count = execFileSync("/usr/sbin/sysctl", ["-in", "hw.perflevel0.physicalcpu"], { encoding: "utf8" });
  return Number(count) || availableParallelism();
}
