/** The offsets that a group wants and the log does not have. */
export interface Gap {
  shard: string;
  /** The offset that the group would read next. */
  offset: number;
  /** The first offset in the log, and the one after its last. */
  start: number;
  end: number;
}

export class OffsetOutOfRangeError extends Error {
  override readonly name = "OffsetOutOfRangeError";
  readonly gap: Gap;

  constructor(gap: Gap) {
    const { shard, offset, start, end } = gap;
    const what =
      offset < start
        ? `${start - offset} unread offsets of ${shard}, from ${offset} on, have passed retention`
        : `The group is at offset ${offset} of ${shard}, but the log ends at ${end}. It was truncated or made anew`;
    super(`${what}. To go on from the oldest record, give kafkaSource onGap: "skip".`);
    this.gap = gap;
  }
}

export class TopicGoneError extends Error {
  override readonly name = "TopicGoneError";

  static deleted(topic: string): TopicGoneError {
    return new TopicGoneError(`The topic "${topic}" has been deleted, or this client may no longer read it.`);
  }

  static madeAnew(topic: string): TopicGoneError {
    return new TopicGoneError(
      `The topic "${topic}" is not the one to which the group's offsets belong. It was deleted and made anew, or this is ` +
        'another cluster. To read it from its oldest record, give kafkaSource onGap: "skip".',
    );
  }
}
