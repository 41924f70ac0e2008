import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: { tsconfigPaths: true },
  test: {
    projects: [
      { extends: true, test: { name: "all", include: ["test/**/*.test.ts"], exclude: ["test/engines/**"] } },
      {
        extends: true,
        test: {
          name: "simulated table",
          include: ["test/shared/{service,store,watch}/*.test.ts"],
          // Every test in it has a proxy in front of the local DynamoDB.
          exclude: ["**/leases.test.ts"],
          env: { TEST_TABLE: "simulated" },
        },
      },
    ],
    setupFiles: ["test/support/setup.ts"],
    // By default one core is left idle, which is half of a small machine.
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: "local",
      AWS_SECRET_ACCESS_KEY: "local",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    },
  },
});
