/** The value nearest to the given share of the way from the least to the greatest. NaN for none. */
export const quantile = (values: readonly number[], share: number): number =>
  Float64Array.from(values).sort()[Math.round(share * (values.length - 1))] ?? Number.NaN;
