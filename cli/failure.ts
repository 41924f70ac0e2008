/** A mistake or a condition that the user can mend. The command prints its message alone, with no stack. */
export class Failure extends Error {
  override readonly name = "Failure";
}
