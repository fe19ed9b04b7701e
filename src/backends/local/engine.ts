import { statSync } from "node:fs";
import { type Addon, loadAddon } from "../../addon/addon.js";
import type { ModelMetadata } from "../../addon/bindings.js";
import { KERNEL_REVISION, requestedKernels } from "../../addon/kernels.js";
import { chooseVariant, type Device } from "../../addon/variant.js";
import type { Watcher } from "../../core/progress.js";
import type { LocalModel } from "../../models/resolve.js";
import { measureCosts, totalOf } from "./memory/costs.js";
import type { Setup } from "./worker/executor.js";
import { engineFailure } from "./failure.js";
import { cellsOf, type EngineConfig, INITIAL_CELLS, layOut, type WorkerConfig } from "./memory/layout.js";
import { describeMachine } from "./memory/machine.js";
import { runtimeOf } from "./model-info.js";
import { ALL_LAYERS, type ModelProfile, usesCpu } from "./memory/placement.js";

export interface EngineOptions extends EngineConfig {
  device: Device;
  /** The text of a Jinja chat template, to use in place of the model's own. */
  chatTemplate?: string;
}

/** A model, fitted to this machine. None of its weights are loaded yet. */
export interface Engine {
  model: LocalModel;
  addon: Addon;
  metadata: ModelMetadata;
  chatTemplate?: string;
  /** The current layout. */
  workers: WorkerConfig[];
  /** A layout whose pools have room for `cells`, if moving layers off the GPU can give that. */
  layOutFor(cells: number): WorkerConfig[];
  /** The most cells that any layout has. */
  maxCells: number;
  /** Names what decides how scores are rounded. */
  runtime: string;
  /** Whether the model's file is still the one that was hashed. */
  fileIsUnchanged(): boolean;
}

export async function prepareEngine(model: LocalModel, options: EngineOptions, watcher: Watcher): Promise<Engine> {
  const stamp = stampOf(model.path);
  const addon = await loadAddon(watcher);
  const machine = describeMachine(addon, options.device);
  const [gpu] = machine.gpus;
  const device = gpu ? `${(await chooseVariant()).device} ${gpu.name}` : "cpu";
  let kernels: string | undefined;
  let metadata: ModelMetadata | undefined;
  try {
    const offload = { gpus: gpu ? [0] : [], gpuLayers: ALL_LAYERS };
    metadata = addon.openMetadata({ path: model.path, ...offload });
    const profile = profileOf(model, addon, metadata, gpu ? 1 : 0);
    const layOutFor = (cells: number): WorkerConfig[] => {
      const workers = layOut(profile, machine, options, cells);
      const cpuComputes = workers.some((worker) => usesCpu(worker.offload));
      if (cpuComputes && process.env.LAV_KERNELS !== "off") kernels = addon.enableKernels();
      return workers;
    };
    const workers = layOutFor(Math.min(INITIAL_CELLS, options.contextLength));
    // With every layer on the host, only its memory limits the pool.
    const whole = totalOf(profile.measure(offload));
    const onHost = { ...profile, measure: () => ({ host: whole, gpus: [] }) };
    const hostCells = cellsOf(layOut(onHost, { ...machine, gpus: [] }, options, 0));
    return {
      model,
      addon,
      metadata,
      chatTemplate: options.chatTemplate,
      workers,
      layOutFor,
      maxCells: Math.max(cellsOf(workers), hostCells),
      runtime: runtimeOf(device, kernels ? `${kernels} (revision ${KERNEL_REVISION})` : "stock"),
      fileIsUnchanged: () => stampOf(model.path) === stamp,
    };
  } catch (cause) {
    metadata?.free();
    throw engineFailure(cause, model.path);
  }
}

export function setupFor({ model, metadata }: Engine, worker: WorkerConfig, interrupt: Int32Array): Setup {
  const { offload, threads, limits, wideBytes } = worker;
  const { layers, width, recurrent, hasExperts } = metadata;
  return {
    placement: { path: model.path, identity: model.identity, ...offload },
    projectorGpus: worker.projectorOnGpu ? offload.gpus : [],
    capacity: { sequences: limits.sequences, batch: limits.batch, wideBytes },
    shape: { layers, width, recurrent },
    // llama.cpp copies experts to the GPU by the router's output, and aborts if an early exit left that undefined.
    canExitEarly: !(hasExperts && offload.gpus.length > 0 && usesCpu(offload)),
    threads,
    interrupt,
  };
}

/** `metadata` has the whole model on its first `gpuCount` GPUs. Any other placement is opened to be measured. */
function profileOf(model: LocalModel, addon: Addon, metadata: ModelMetadata, gpuCount: number): ModelProfile {
  const { path, projector } = model;
  const { offloadLayers, hasExperts, recurrent, windowed, multiRope } = metadata;
  const wholeCosts = measureCosts(metadata);
  const sets = addon.kernelSets();
  const isWideSet = sets.some(({ name, wide }) => wide && name === requestedKernels(sets));
  return {
    wideBytes: gpuCount === 0 && isWideSet ? metadata.wideBytes() : 0,
    offloadLayers,
    hasExperts,
    recurrent,
    partialForks: !(recurrent || windowed || multiRope),
    projectorBytes: projector === undefined ? 0 : statSync(projector).size,
    measure: (offload) => {
      if (offload.gpus.length === gpuCount && (gpuCount === 0 || !usesCpu(offload))) return wholeCosts;
      const placed = addon.openMetadata({ path, ...offload });
      try {
        return measureCosts(placed);
      } finally {
        placed.free();
      }
    },
  };
}

function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return [stats?.ino, stats?.size, stats?.mtimeMs].join();
}
