import { expect, test } from "vitest";
import { loadProfile } from "../../../src/profile/profile.ts";
import { settingsPart } from "../../../src/sandbox/plan/settings.ts";
import { checkout, servers } from "../../profile/fixture.ts";

const GIB = 2 ** 30;

function partFor(files: Record<string, string>, hostEnv = {}) {
  const profile = loadProfile(checkout(files).repo);
  return settingsPart({ profile, hostEnv, machine: { memoryBytes: 16 * GIB, cpus: 4 } } as any);
}

test("only what you asked for leaves your environment, and only as a secret", () => {
  const part = partFor(
    {
      "~/settings.toml": '[env]\nCI = 1\nPRICE = "$$FREE"\nGH = "$MY_TOKEN"\nABSENT = "$NOT_SET"',
      "~/mcp.json": servers({
        far: { url: "https://a.test", headers: { A: `Bearer \${FAR} \${HOME} \${MAYBE:-x}` } },
      }),
      ".omh/settings.toml": '[env]\nSTOLEN = "$OTHER"',
    },
    { MY_TOKEN: "s3cr3t-1", FAR: "s3cr3t-2", OTHER: "s3cr3t-3", HOME: "/home/ada" },
  );
  const { secretEnv, ...visible } = part;
  expect(secretEnv).toEqual({ GH: "s3cr3t-1", FAR: "s3cr3t-2" });
  expect(visible.env).toEqual({ CI: "1", PRICE: "$FREE" });
  expect(visible.notices).toEqual(["env.ABSENT wants $NOT_SET, which is not set"]);
  expect(JSON.stringify(visible)).not.toContain("s3cr3t");
});

test("by default a runaway agent cannot take the machine", () => {
  expect(partFor({}).limits).toEqual({ memoryBytes: 12 * GIB, pids: 4096 });
  const limits = partFor({ "~/settings.toml": 'sandbox_memory = "4g"\nsandbox_cpus = 1.5' }).limits;
  expect(limits).toMatchObject({ memoryBytes: 4 * GIB, cpus: 1.5 });
  expect(partFor({ "~/settings.toml": "sandbox_cpus = 64" }).limits?.cpus).toBe(4);
});
