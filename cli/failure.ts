/** What the command exits with. 1 to 3 are a group's health, numbered as monitoring plugins number them. */
export const EXIT = { ok: 0, warning: 1, critical: 2, unknown: 3, badInput: 4, unreachable: 5, refused: 6, fault: 7 };

/** A mistake or a condition that the user can mend. The command prints its message alone, with no stack. */
export class Failure extends Error {
  override readonly name = "Failure";
  readonly exitCode: number;

  constructor(message: string, exitCode = EXIT.badInput) {
    super(message);
    this.exitCode = exitCode;
  }
}

const MAX_QUOTED = 60;

/** A user's text, short enough for a message. */
export const quoted = (text: string): string =>
  `"${text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text}"`;

/** Rethrows a failure with the place in front of its message. */
export function failAt(place: string, error: unknown): never {
  const isForUsers = error instanceof Error && ["Failure", "Problem"].includes(error.name);
  throw isForUsers ? new Failure(`${place}: ${error.message}`) : error;
}

/** For a file that cannot be read or written. */
export function failOnFile(error: unknown): never {
  const reason = error instanceof Error && "syscall" in error && /^\w+: ([^,]+)/.exec(error.message)?.[1];
  throw reason ? new Failure(reason) : error;
}
