const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en");

/** One line of the results. `ours` is judged against the target, or its ratio to `reference` is, if `isRatio`. */
export function row(what, ours, { unit = "", reference, against, isRatio, atMost, atLeast } = {}) {
  const judged = isRatio ? ours / reference : ours;
  const times = isRatio ? "x" : "";
  const target =
    atMost === undefined ? atLeast !== undefined && `at least ${atLeast}${times}` : `at most ${atMost}${times}`;
  return {
    what,
    measured: `${rounded(ours)} ${unit}`.trim(),
    reference: reference === undefined ? "" : `${against}: ${rounded(reference)}`,
    ratio: reference ? `${(ours / reference).toFixed(2)}x` : "",
    target: target ? `${target}: ${judged <= (atMost ?? Infinity) && judged >= (atLeast ?? 0) ? "met" : "MISSED"}` : "",
  };
}
