import fc from "fast-check";

// A fixed seed keeps property tests repeatable. Set SEED to explore others.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });
