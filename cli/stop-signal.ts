/** Resolves at the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export const stopSignal = (): Promise<unknown> =>
  new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
