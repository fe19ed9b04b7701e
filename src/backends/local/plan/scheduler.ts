import type { TokenId } from "../../../addon/bindings.js";
import type { LayerStates } from "../../../core/query.js";
import { sum } from "../../../core/lists.js";
import type { Batch, Feed, Output } from "./batch.js";
import { BatchRoom } from "./batch-room.js";
import { JobQueue } from "./job-queue.js";
import { Job, type OutputPosition, type RequestState } from "./job.js";
import { KvPool } from "./kv-pool.js";
import { type Limits, targetCells } from "./limits.js";
import { PrefixCache } from "./prefix-cache.js";
import { Prefix } from "./prefix-tree.js";
import { acceptToken, type Request, type Sampler } from "./request.js";
import { destinationOf, RunningSequence, workFor } from "./running.js";
import { asGenerated, concat } from "./tokens.js";

/** How many waiting positions to pass over, while they cannot start, in search of other work. */
const LOOKAHEAD = 512;

/** Decides what one worker computes next. It needs no model. Call `plan`, run the batch, `record` it, and repeat. */
export class Scheduler {
  /** One tree for each exit layer, since a prefix that was computed with an early exit lacks the upper layers. */
  private readonly roots = new Map<number | undefined, Prefix>();
  private readonly pool: KvPool;
  private readonly cache: PrefixCache;
  private readonly queue: JobQueue;
  private readonly running = new Set<RunningSequence>();
  /** The sequence of each feed in the batch that is out. */
  private inFlight: RunningSequence[] = [];
  /** The jobs that gave NaN. Each is run again by itself, to tell whether it was the cause. */
  private readonly suspects = new Set<Job>();

  constructor(private readonly limits: Limits) {
    this.pool = new KvPool(limits.sequences);
    this.cache = new PrefixCache(this.pool, limits);
    this.queue = new JobQueue(limits);
  }

  /** The tokens that are still to compute. */
  get backlog(): number {
    return sum(this.queue.inOrder().map((job) => Math.max(0, job.total - job.done)));
  }

  rootFor(exitLayer?: number): Prefix {
    const root = this.roots.get(exitLayer) ?? Prefix.root();
    this.roots.set(exitLayer, root);
    return root;
  }

  /** The requests must all have the same exit layer. */
  submit(requests: Request[]): Job {
    const job = new Job(requests, this.rootFor(requests[0]?.exitLayer), this.limits.reuse);
    this.queue.add(job);
    return job;
  }

  /** This is safe while a batch is out: what that batch did for the job is ignored. */
  cancel(job: Job): void {
    this.queue.delete(job);
    this.suspects.delete(job);
    for (const running of this.running) if (running.job === job) this.preempt(running);
    for (const { prefix } of job.waiting.splice(0)) {
      prefix.addWaiting(-1);
      prefix.release();
    }
  }

  /** Forgets every cached prefix. */
  clear(): void {
    this.cache.clear();
  }

  /** The next batch, or nothing when there is no work. */
  plan(): Batch | undefined {
    const [suspect] = this.suspects;
    const jobs = suspect ? [suspect] : this.queue.inOrder();
    const target = targetCells(jobs, this.limits);
    const admissible = this.growPool(jobs, target);
    const feeds = this.fill(jobs, admissible, this.limits.reuse ? target : 0);
    const exitLayer = this.exitLayerOfBatch();
    const steps = this.pool.takeSteps();
    return steps.length + feeds.length > 0 ? { steps, feeds, exitLayer } : undefined;
  }

  /**
   * Takes in the last batch's outputs. An interrupted batch has none, and its jobs must have been cancelled.
   * Returns the job that has failed, if there is one: the model gives it NaN even when it runs alone.
   */
  record(outputs: Output[]): Job | undefined {
    const affected = new Set<Job>();
    this.inFlight.splice(0).forEach((running, index) => {
      const output = outputs[index] ?? {};
      if (output.notFinite) affected.add(running.job);
      else if (this.running.has(running) && running.pending.length === 0) this.arrive(running, output);
    });
    return affected.size > 0 ? this.recoverFromNaN(affected) : undefined;
  }

  /** Replaces the pool if `jobs` need a larger one, or hidden states. Returns those that may start new sequences. */
  private growPool(jobs: Job[], cells: number): Set<Job> {
    const probes = this.pool.probes || jobs.some((job) => job.needsStates);
    if (jobs.length === 0 || (cells <= this.pool.cells && probes === this.pool.probes)) return new Set(jobs);
    const prefilling = new Set([...this.running].filter(({ decoding }) => !decoding).map(({ job }) => job));
    if (prefilling.size === 0) {
      this.replacePool(Math.max(cells, this.pool.cells), probes);
      return new Set(jobs);
    }
    // Prefill is left to finish. Until then only more urgent jobs start, and so the wait is bounded.
    const firstPrefilling = jobs.findIndex((job) => prefilling.has(job));
    const urgent = jobs.slice(0, firstPrefilling);
    return new Set(urgent.filter((job) => job.longest <= this.pool.cells && (this.pool.probes || !job.needsStates)));
  }

  private replacePool(cells: number, probes: boolean): void {
    for (const running of [...this.running].reverse()) this.preempt(running);
    this.cache.evictAll();
    this.pool.resize(cells, probes);
  }

  /** Fills a batch from the jobs in order: first each one's running sequences, and then new ones. */
  private fill(jobs: Job[], admissible: Set<Job>, softLimit: number): Feed[] {
    const feeds: Feed[] = [];
    const room = new BatchRoom(this.limits, this.queue);
    const feed = (running: RunningSequence): void => {
      const most = room.chunkFor(running);
      if (most === 0) return;
      const next = running.nextFeed(most);
      room.take(running, next.tokens);
      feeds.push(next);
      this.inFlight.push(running);
      this.queue.advance(next.tokens.length);
      if (!running.decoding) running.job.evaluated += next.tokens.length;
    };
    let poolHasRoom = true;
    for (const job of jobs) {
      const first = this.inFlight[0]?.job ?? job;
      if (job.exitLayer !== first.exitLayer) continue;
      for (const running of this.running) if (running.job === job) feed(running);
      if (admissible.has(job)) poolHasRoom &&= this.admit(job, softLimit, room, feed);
      if (room.isFull) break;
    }
    return feeds;
  }

  /** Starts a job's waiting positions in order, while the batch has room. Returns false if the pool is full. */
  private admit(job: Job, softLimit: number, room: BatchRoom, feed: (running: RunningSequence) => void): boolean {
    for (let index = 0; index < LOOKAHEAD && room.forPrefill(job) > 0;) {
      const position = job.waiting[index];
      if (!position) break;
      const base = this.cache.baseOf(position.prefix);
      if (this.cache.isComputing(base)) {
        index++;
        continue;
      }
      const destination = destinationOf(position, base);
      const { tokens, cells } = workFor(destination, base);
      if (room.chunkFor({ job, pending: tokens }) === 0) {
        index++;
        continue;
      }
      const sequence = this.cache.fork(base, cells, softLimit, this.running.size === 0);
      if (!sequence) return false;
      if (destination instanceof Prefix) {
        this.cache.begin(destination);
      } else {
        position.prefix.addWaiting(-1);
        job.waiting.splice(index, 1);
      }
      const running = new RunningSequence(job, sequence, destination, base, tokens);
      this.running.add(running);
      feed(running);
    }
    return true;
  }

  /**
   * Each layer of a recurrent model moves the states of idle sequences too, so an early exit would corrupt the upper
   * layers of any other sequence in the pool. Cached ones are evicted first, and running ones rule the exit out.
   */
  private exitLayerOfBatch(): number | undefined {
    const exitLayer = this.inFlight[0]?.job.exitLayer;
    if (exitLayer === undefined || !this.limits.recurrent) return exitLayer;
    if ([...this.running].some(({ job }) => job.exitLayer !== exitLayer)) return undefined;
    for (const [layer, root] of this.roots) if (layer !== exitLayer && root.resident > 0) this.cache.evictAll(root);
    return exitLayer;
  }

  /** Handles a sequence that has taken its last pending token. */
  private arrive(running: RunningSequence, { probabilities = [], token, states }: Output): void {
    const { job, sequence, destination } = running;
    if (destination instanceof Prefix) {
      this.cache.publish(destination, sequence);
      return this.retire(running);
    }
    const { state, prefix, reading } = destination;
    this.cache.markFinite(prefix);
    if (reading !== undefined) {
      state.readings[reading] = probabilities;
      this.pool.drop(sequence);
      this.retire(running);
      if (--state.unread === 0) this.finish(job, state, states);
    } else if (state.request.sampler && token !== undefined) {
      this.generate(running, destination, state.request.sampler, token);
    }
  }

  private generate(running: RunningSequence, position: OutputPosition, sampler: Sampler, token: TokenId): void {
    const { job, sequence } = running;
    const { state } = position;
    const fed = state.generated.length;
    const tails = acceptToken(token, state.generated, sampler, state.request.tails);
    state.draw = undefined;
    job.generated += state.generated.length - fed;
    if (!tails) {
      running.pending = asGenerated([token]);
      running.decoding = true;
      return;
    }
    // The generated text joins the tree, so its readings are forks like any others.
    const written = concat([position.suffix, asGenerated(state.generated)]);
    const { prefix } = position.prefix.extend(written.subarray(0, position.suffix.length + fed));
    this.pool.truncateReservation(sequence, prefix.length);
    this.cache.publish(prefix, sequence);
    job.total -= sampler.budget - state.generated.length;
    job.waiting.unshift(...job.readingPositions(state, position.prefix, written, tails.map(asGenerated)));
    this.retire(running);
    if (tails.length === 0) this.finish(job, state);
  }

  private finish(job: Job, state: RequestState, states?: LayerStates[]): void {
    if (--job.unfinished === 0) this.cancel(job);
    state.request.finish(state.readings, state.generated, states);
  }

  /**
   * Attention multiplies masked cells by zero, so one sequence's NaN can reach any other in the pool, even after it is
   * dropped. The pool is therefore replaced, and only prefixes that have given a finite output are kept.
   */
  private recoverFromNaN(affected: Set<Job>): Job | undefined {
    const failed = [...affected].find((job) => this.suspects.has(job));
    for (const { job } of this.running) if (affected.has(job)) this.suspects.add(job);
    if (failed) this.cancel(failed);
    this.cache.dropUnchecked();
    this.replacePool(this.pool.cells, this.pool.probes);
    return failed;
  }

  /** Drops a sequence. Its position waits again, and its tokens will be computed again. */
  private preempt(running: RunningSequence): void {
    const { job, sequence, destination } = running;
    this.pool.drop(sequence);
    if (!(destination instanceof Prefix)) {
      destination.prefix.hold();
      destination.prefix.addWaiting(1);
      job.waiting.unshift(destination);
    }
    this.retire(running);
  }

  private retire(running: RunningSequence): void {
    this.running.delete(running);
    if (running.destination instanceof Prefix) this.cache.end(running.destination);
    else running.destination.prefix.release();
  }
}
