// What native/addon.cpp and native/vision/addon.cpp export. Every call that gives no promise blocks its thread.
import type { Picture } from "../core/query.js";

/** These are all small integers, and a distinct type for each keeps one from being passed as another. */
export type TokenId = number & { readonly brand: "TokenId" };
export type SequenceId = number & { readonly brand: "SequenceId" };
/** Names a sequence's state in host memory. */
export type SwapSlot = number & { readonly brand: "SwapSlot" };

/** The `code` of an error that the text addon throws. An error with none is a fault of the caller's. */
export type AddonErrorCode =
  "INVALID_MODEL" | "UNSUPPORTED_MODEL" | "DEVICE_UNAVAILABLE" | "OUT_OF_MEMORY" | "NOT_FINITE" | "ENGINE_FAILED";

/** Which weights go on GPUs. */
export interface Offload {
  /** Indices into `gpus()`. None means the CPU. */
  gpus: number[];
  /** Counted back from the output layer. -1 means all. */
  gpuLayers: number;
  /** The experts of this many first layers stay in host memory. */
  cpuExpertLayers?: number;
}

export interface Placement extends Offload {
  path: string;
  /** A hash of the file's content, by which contexts share weights. The default is the path. */
  identity?: string;
}

export interface Capacity {
  /** Tokens in the KV pool. One that several sequences share counts once. */
  cells: number;
  sequences: number;
  /** Tokens in one decode. */
  batch: number;
  /** Whether decodes may ask for hidden states. */
  probes?: boolean;
  /** The room for wide copies of the weights, which speed up prompts. All of a model's contexts share one set. */
  wideBytes?: number;
}

/** Asks for one layer's output at the rows `[start, end)` of a decode to be added to `into`. Layers count from 1. */
export interface RowSum {
  layer: number;
  start: number;
  end: number;
  into: Float64Array;
}

export interface Probe {
  /** The last layer to compute. A decode that exits early leaves the logits and the cache's upper layers undefined. */
  exitLayer?: number;
  /** Those of the last layer may cover only rows that want logits. */
  sums: RowSum[];
}

/** Bytes on one device. */
export interface Footprint {
  weights: number;
  /** The KV pool, recurrent states and compute buffers. */
  context: number;
}

export interface Gpu {
  name: string;
  freeBytes: number;
  /** Whether it uses the host's memory. */
  integrated: boolean;
}

export interface Vocabulary {
  readonly chatTemplate: string;
  readonly bos: number;
  readonly eos: number;
  readonly addsBos: boolean;
  /** The control tokens, and any others that mean something to the chat format. */
  readonly markers: Int32Array;
  tokenize(text: string, parseSpecial: boolean): Int32Array;
  text(tokens: number[]): string;
}

/** A model's vocabulary and shapes, without its weights. */
export interface ModelMetadata extends Vocabulary {
  /** The model, for the image library. It is valid on this thread until `free`. */
  readonly handle: object;
  readonly layers: number;
  /** `layers`, any multi-token prediction layers, and the output layer. */
  readonly offloadLayers: number;
  readonly hasExperts: boolean;
  readonly width: number;
  readonly parameters: number;
  /** The room that a wide copy of the weights takes, on a CPU whose kernels use one. */
  wideBytes(): number;
  /** Whether each sequence has a recurrent state, as in a hybrid model. */
  readonly recurrent: boolean;
  readonly windowed: boolean;
  /** Whether an image takes fewer positions than cells. */
  readonly multiRope: boolean;
  /** What a context would take: on the host first, and then on each GPU of the placement. */
  measure(capacity: Capacity): Footprint[];
  free(): void;
}

export interface Context {
  /** Returns false if it was interrupted. `generated` tokens, which the model wrote, have CPU kernels of their own. */
  decode(
    tokens: Int32Array,
    positions: Int32Array,
    sequences: Int32Array,
    wantsLogits: Int8Array,
    probe?: Probe,
    generated?: boolean,
  ): boolean;
  /** The same for one tile of a picture, with four positions for each cell. */
  decodeTile(
    embeddings: Float32Array,
    positions: Int32Array,
    sequence: SequenceId,
    causal: boolean,
    exitLayer?: number,
  ): boolean;
  /** The probability of each of `tokens` after `row` of the last batch, out of the whole vocabulary. It throws NOT_FINITE on NaN. */
  probabilities(row: number, tokens: number[]): number[];
  /** Draws at temperature 1, given a number in [0, 1). */
  sample(row: number, uniform: number): TokenId;
  /** Empties the pool. What was saved is kept. */
  resize(cells: number, probes?: boolean): void;
  fork(from: SequenceId, to: SequenceId, length?: number): void;
  drop(sequence: number): void;
  save(sequence: SequenceId, slot: SwapSlot): void;
  restore(slot: SwapSlot, sequence: SequenceId): void;
  discard(slot: SwapSlot): void;
  free(): void;
}

export interface KernelSet {
  name: string;
  /** Whether this CPU can run it. */
  supported: boolean;
  /** Whether it reads prompts with a wide copy of the weights, of a byte each. */
  wide?: boolean;
}

export interface Bindings {
  loadBackends(folder: string, fallbackFolder: string): void;
  /** Leaves the CPU's matrix products to our kernels, where a backend such as Apple's Accelerate would take them. */
  unloadAccelerators(): void;
  /** Turns on our CPU kernels for the process, and names their instruction set if this CPU has one. */
  enableKernels(): string | undefined;
  /** The sets for this architecture, the fastest first. */
  kernelSets(): KernelSet[];
  /** Makes `enableKernels` take this set, or none if there is no such set. */
  chooseKernels(name: string): void;
  /** The name of the set in use. There is none until `enableKernels` is called. */
  activeKernels(): string | undefined;
  gpus(): Gpu[];
  openMetadata(placement: Placement): ModelMetadata;
  /** Contexts of one placement share its weights, across threads. Setting `interrupt[0]` ends a decode. */
  openContext(placement: Placement, capacity: Capacity, threads: number, interrupt: Int32Array): Context;
  quantizeFile(input: string, output: string, fileType: number): Promise<unknown>;
  /** The `ggml_type` that `quantizeFile` would give each of a model's tensors. `sizes` are innermost first. */
  tensorTypes(
    model: { architecture: string; layers: number; heads: number; keyHeads: number },
    tensors: { name: string; type: number; sizes: number[] }[],
    fileType: number,
  ): Int32Array;
  /** Converts whole rows from one `ggml_type` of floats to any other. It fails if a value is not finite. */
  quantizeRows(rows: Uint8Array, columns: number, from: number, to: number): Promise<Uint8Array>;
}

/** Cells that come from the vision encoder. */
export interface Tile {
  cells: number;
  /** Four for each cell, if the tile starts at 0. Those with a 1 in `moves` go along with its start. */
  positions: Int32Array;
  moves: Int32Array;
  /** How far it advances the position. With M-RoPE, that is less than its cells. */
  span: number;
  /** What the encoder reads for it. */
  patches: number;
  /** If not, its cells all see each other, so they must be decoded in one batch. */
  causal: boolean;
}

/** A picture is tiles, with the model's own tokens around them. */
export type Piece = Tile | { tokens: Int32Array };

export interface Projector {
  /** The finest layout within the cap or, failing that, the coarsest there is. It reads no pixel. */
  layOut(picture: Picture, maxTokens: number): Piece[];
  /** The embeddings of each piece of that layout. Nothing if `interrupt[0]` is set before a tile. */
  encode(picture: Picture, maxTokens: number, interrupt: Int32Array): Float32Array[] | undefined;
  free(): void;
}

export interface VisionBindings {
  /**
   * It runs on the model's first GPU, if any. With no threads, it loads no weights and can only lay out. `quantize`
   * rounds its matrices to 8 bits, if it runs on the CPU.
   */
  openProjector(
    path: string,
    model: ModelMetadata["handle"],
    batch: number,
    threads: number,
    quantize?: boolean,
  ): Projector;
}
