import { defineConfig } from "vitest/config";
import { registrySource } from "../.build/command-registry.mjs";

const UNIT = "test/**/*.unit.test.{ts,tsx}";

const commandRegistry = {
  name: "command-registry",
  resolveId: (id: string) => (id.startsWith("omh:") ? id : undefined),
  load: (id: string) => (id.startsWith("omh:") ? registrySource(id) : undefined),
};

export default defineConfig({
  root: `${import.meta.dirname}/..`,
  plugins: [commandRegistry],
  test: {
    // Most of a test is spent waiting for the engine, so there are more workers than a small machine has cores.
    maxWorkers: 3,
    testTimeout: 180_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    coverage: { include: ["src/**/*.{ts,tsx}"], reporter: ["text-summary", "html"] },
    projects: [
      {
        extends: true,
        // A unit test that reaches for an engine or the built omh fails, whatever the machine has.
        test: {
          name: "unit",
          include: [UNIT],
          env: { DOCKER_HOST: "unix:///nonexistent", OMH_TEST_UNIT: "1" },
        },
      },
      {
        extends: true,
        test: {
          name: "full",
          include: ["test/**/*.test.{ts,tsx}"],
          // The extended suites are slow, and have commands of their own.
          exclude: [
            UNIT,
            ...(process.env.OMH_TEST_EXTENDED ? [] : ["test/extended/**"]),
            ...(process.env.OMH_TEST_CLUSTER ? [] : ["test/extended/kubernetes/**"]),
            ...(process.env.OMH_TEST_PLATFORM ? [] : ["test/platforms/**"]),
          ],
        },
      },
    ],
  },
});
