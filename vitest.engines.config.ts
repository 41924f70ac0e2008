import { defineConfig } from "vitest/config";
import { KAFKA_CLIENT, kafkaClientFolder } from "./scripts/install/engine-folders.ts";
import base from "./vitest.config.ts";

export default defineConfig({
  // Kafka's client is built among the engines, not in node_modules.
  resolve: { ...base.resolve, alias: { [KAFKA_CLIENT]: kafkaClientFolder() } },
  test: {
    ...base.test,
    include: ["test/engines/**/*.test.ts"],
    projects: undefined,
    // One engine can keep a small machine's cores busy.
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
