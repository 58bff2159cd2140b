import { expect, test } from "vitest";
import { createContainer } from "../../../src/engine/containers.ts";
import { loadProfile } from "../../../src/profile/profile.ts";
import { runtimePart } from "../../../src/sandbox/plan/runtime.ts";
import { compareStamps } from "../../../src/sandbox/plan/stamp.ts";
import { checkout } from "../../profile/fixture.ts";

const RUNSC = { "~/settings.toml": 'sandbox_runtime = "runsc"' };

const partFor = (files: Record<string, string>) =>
  runtimePart({ profile: loadProfile(checkout(files).repo) } as any);

test("a repository cannot take the runtime away unasked, and your own layer for it can", () => {
  const without = 'sandbox_runtime = "default"';
  expect(partFor({ ...RUNSC, ".omh/settings.toml": without }).runtime).toBe("runsc");
  expect(partFor({ ...RUNSC, ".omh/settings.local.toml": without })).toEqual({});
});

test("an agent on the host's kernel is not rejoined once a runtime is chosen", () => {
  const stampOf = (files = {}) => ({ facts: partFor(files).stamp ?? {}, grants: [] });
  expect(compareStamps(stampOf(), stampOf(RUNSC), true).action).toBe("refuse");
});

test("services are refused, since the sandbox could not reach them", () => {
  expect(() => partFor({ ...RUNSC, ".omh/settings.local.toml": 'services = ["db"]' })).toThrow(
    "with services",
  );
});

test("a container is removed if the engine passed over its runtime", async () => {
  const removed: string[] = [];
  const client = {
    createContainer: async () => ({ id: "made" }),
    getContainer: (id: string) => ({
      inspect: async () => ({ HostConfig: { Runtime: "oci" } }),
      remove: async () => removed.push(id),
    }),
  };
  const engine = { address: { url: "unix:///e" }, facts: {}, ask: (_, request) => request(client) };
  const spec = { command: [], user: {}, env: {}, mounts: [], runtime: "runsc" };
  await expect(createContainer(engine as any, spec as any)).rejects.toThrow("did not take the runtime runsc");
  expect(removed).toEqual(["made"]);
});
