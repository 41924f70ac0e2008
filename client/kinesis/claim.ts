// One worker's claim to one shard. It lasts as long as the worker's session, or until the shard has a new fence.
import type { SourceContext } from "../source.ts";
import type { Checkpoint, ShardItem } from "./checkpoint-format.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Position } from "./positions.ts";
import type { Session } from "./session.ts";

/** An item holds 400 KB. A worker's shards beyond these have their checkpoints written to their own items. */
const MAX_CHECKPOINTS_A_SESSION = 1000;

export interface ClaimContext {
  table: Checkpoints;
  session: Session;
  worker: Pick<SourceContext, "emit" | "safeRate">;
}

export class Claim {
  /** As far as the handler has got, whether or not that is written yet. */
  position: Position;
  readonly fence: string;
  readonly #context: ClaimContext;
  readonly #item: ShardItem;
  readonly #term: object | undefined;
  #isReleased = false;
  #isLost = false;

  /** `item` is as the claim wrote it, and `term` is the session's from before that write. */
  constructor(item: ShardItem, term: object | undefined, context: ClaimContext) {
    this.position = item.position;
    this.fence = item.fence;
    this.#item = item;
    this.#term = term;
    this.#context = context;
    const { checkpoints } = context.session;
    if (checkpoints.size < MAX_CHECKPOINTS_A_SESSION) checkpoints.set(item.id, () => this.checkpoint);
  }

  /** Once false it stays false, because pages may have been dropped, and no later checkpoint may skip them. */
  get isHeld(): boolean {
    return !this.#isReleased && !this.isLost;
  }

  get isLost(): boolean {
    if (!this.#term || this.#term !== this.#context.session.term) this.lose();
    return this.#isLost;
  }

  get checkpoint(): Checkpoint {
    this.#item.safeRate = this.#context.worker.safeRate(this.#item.id) ?? this.#item.safeRate;
    return { position: this.position, fence: this.fence, safeRate: this.#item.safeRate };
  }

  /** Moves the position. It is written now only if waiting for the session's next write would risk too many repeats. */
  async commit(position: Position, intervalMs: number): Promise<void> {
    const { session } = this.#context;
    this.position = position;
    if (this.isHeld && session.checkpoints.has(this.#item.id)) {
      if (session.isCheckpointDue(intervalMs)) await session.save();
    } else if (!(await this.#writeItem())) {
      throw new Error(`${this.#item.id} has passed to another worker.`);
    }
  }

  /** Writes the position, if the session does not hold it. A quiet shard's must move too, or it would show a gap. */
  async saveApart(): Promise<void> {
    if (this.isHeld && !this.#context.session.checkpoints.has(this.#item.id)) await this.#writeItem();
  }

  lose(): void {
    if (this.#isLost) return;
    this.#isLost = true;
    this.#context.worker.emit({ type: "shard-lost", shard: this.#item.id });
  }

  /** False if the shard already has a new fence. */
  async release(isFinished: boolean): Promise<boolean> {
    this.#isReleased = true;
    this.#item.isFinished = isFinished;
    const isSaved = await this.#writeItem();
    this.#context.session.checkpoints.delete(this.#item.id);
    return isSaved;
  }

  async #writeItem(): Promise<boolean> {
    const version = ++this.#item.version;
    const owner = this.isHeld ? this.#item.owner : undefined;
    const isSaved = await this.#context.table.save({ ...this.#item, ...this.checkpoint, owner, version });
    // A write may also be refused because a later one of ours overtook it.
    return isSaved || version < this.#item.version;
  }
}
