import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withContext } from "../../src/core/context.ts";
import { serviceOfHome } from "../../src/daemon/service/installed.ts";
import { serviceVariables, variablesLeftOut } from "../../src/daemon/service/variables.ts";

test("a service gets no secret and no address with a login, and the user's own file wins", () => {
  const home = mkdtempSync(join(tmpdir(), "omh-test-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  writeFileSync(join(home, "daemon.env"), "GH_TOKEN=mine\nDOCKER_HOST=unix:///mine\n");
  const copied = { HOME: "/ada", OMH_HOME: home, PATH: "/opt/node@22/bin", http_proxy: "http://proxy:80" };
  const secrets = { HTTPS_PROXY: "http://ada:word@proxy:80", ANTHROPIC_API_KEY: "k", GH_TOKEN: "t" };
  const env = {
    ...copied,
    ...secrets,
    DOCKER_HOST: "unix:///shell",
    DATABASE: "secret",
    SSH_AUTH_SOCK: "/tmp/agent",
  };
  withContext({ cwd: "/", env, platform: "linux" }, () => {
    expect(serviceVariables("omh")).toEqual({ ...copied, OMH_SERVICE: "omh" });
    expect(variablesLeftOut()).toEqual(["ANTHROPIC_API_KEY", "HTTPS_PROXY", "SSH_AUTH_SOCK"]);
  });
});

test("each home has a service of its own", () => {
  const fileOf = (env: object) =>
    withContext({ cwd: "/", env: { HOME: "/ada", ...env }, platform: "darwin" }, serviceOfHome).file;
  expect(fileOf({})).toBe("/ada/Library/LaunchAgents/omh.plist");
  expect(fileOf({ OMH_HOME: "/other" })).toMatch(/LaunchAgents\/omh-\w{8}\.plist$/);
});
