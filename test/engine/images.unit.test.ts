import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PROCESS_CONTEXT, withContext } from "../../src/core/context.ts";
import { unusedRecords } from "../../src/engine/images/build-cache.ts";
import { layerBuild } from "../../src/engine/images/layer-build.ts";
import { loginAt, loginFor } from "../../src/engine/images/logins.ts";

function withConfig<T>(config: object, work: () => T): T {
  const folder = mkdtempSync(join(tmpdir(), "omh-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  return withContext({ ...PROCESS_CONTEXT, env: { DOCKER_CONFIG: folder, PATH: folder } }, work);
}

test("a login goes to its own registry alone, under any of Docker Hub's names", () => {
  const auths = {
    "https://registry.example:5000/v1/": { auth: btoa("ada:made:up") },
    "https://index.docker.io/v1/": { auth: btoa("ada:hub") },
  };
  return withConfig({ auths }, async () => {
    const references = [
      "registry.example:5000/a:1",
      "registry.example/a",
      "debian:13.1",
      "ada/a",
      "docker.io/ada/a",
    ];
    const logins = await Promise.all([...references.map(loginFor), loginAt("registry-1.docker.io")]);
    expect(logins.map(({ password }) => password)).toEqual([
      "made:up",
      undefined,
      "hub",
      "hub",
      "hub",
      "hub",
    ]);
  });
});

test("a credential helper that is missing leaves a public image within reach", async () => {
  expect((await withConfig({ credsStore: "absent" }, () => loginFor("debian"))).password).toBeUndefined();
});

test("layers are built with BuildKit where it is Docker's default", () => {
  const usesBuildKit = (apiVersion: string, isPodman = false) =>
    layerBuild({ apiVersion, isPodman }, { id: "sha256:0123", tag: "omh/base:1" }, "", {}).withBuildKit;
  expect([usesBuildKit("1.41"), usesBuildKit("1.42"), usesBuildKit("1.44", true)]).toEqual([
    false,
    true,
    false,
  ]);
});

test("only omh's own build cache is cleared, and only what no image has", () => {
  const records = [
    { ID: "root" },
    {
      ID: "first",
      Parents: ["root"],
      Description: "[2/4] COPY build-ca.pem /etc/omh/build-ca.pem",
      Shared: true,
    },
    { ID: "removed", " Parents": ["first"] },
    { ID: "above", Parents: ["removed"] },
    { ID: "theirs", Parents: ["root"], Description: "[2/2] RUN make" },
  ];
  expect(unusedRecords(records)).toEqual(["removed", "above"]);
});
