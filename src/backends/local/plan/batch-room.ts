import type { JobQueue } from "./job-queue.js";
import type { Job } from "./job.js";
import type { Limits } from "./limits.js";
import { isGenerated, type Tokens } from "./tokens.js";

/** A sequence that wants a place in a batch. */
interface Claim {
  job: Job;
  pending: Tokens;
  decoding?: boolean;
}

/** Says how many tokens each sequence may add to the batch that is being filled. */
export class BatchRoom {
  private left: number;
  /** For the prompts of long calls. The batch's first job decides it. */
  private leftForLong?: number;
  /** llama.cpp makes one pass over a recurrent model's weights for each length of chunk, so its prompts share one length. */
  private commonChunk?: number;

  constructor(
    private readonly limits: Limits,
    private readonly queue: JobQueue,
  ) {
    this.left = limits.batch;
  }

  get isFull(): boolean {
    return this.left <= 0;
  }

  forPrefill(job: Job): number {
    return this.queue.isLong(job) ? Math.min(this.left, this.longRoom(job)) : this.left;
  }

  /** Gives 0 if the sequence must wait for another batch. */
  chunkFor({ job, pending, decoding }: Claim): number {
    const most = Math.max(0, decoding ? this.left : this.forPrefill(job));
    if (this.commonChunk === undefined || !isPrompt(pending)) return most;
    return this.commonChunk <= Math.min(most, pending.length) ? this.commonChunk : 0;
  }

  take({ job, decoding }: Claim, chunk: Tokens): void {
    this.left -= chunk.length;
    this.leftForLong = this.longRoom(job) - (!decoding && this.queue.isLong(job) ? chunk.length : 0);
    if (this.limits.recurrent && isPrompt(chunk)) this.commonChunk ??= chunk.length;
  }

  private longRoom(job: Job): number {
    return this.leftForLong ?? this.queue.longPrefillBudget(job);
  }
}

/** Generated text is decoded apart from prompts, so its length does not matter to them. */
function isPrompt(tokens: Tokens): boolean {
  return !isGenerated(tokens[0] ?? 0);
}
