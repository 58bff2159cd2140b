import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withContext } from "../../src/core/context.ts";
import { pass } from "../../src/doctor/check.ts";
import { roomCheck } from "../../src/doctor/disk.ts";
import { anonymous } from "../../src/doctor/platform/anonymous.ts";
import { privilegesCheck } from "../../src/doctor/platform/confinement.ts";
import { describeMachine, keychainCheck, programsCheck } from "../../src/doctor/platform/machine.ts";
import { runInTurn } from "../../src/doctor/platform/run.ts";
import { standInPrograms } from "../support/host-programs.ts";

const on = <T>(platform: NodeJS.Platform, env: Record<string, string>, work: () => T) =>
  withContext({ cwd: "/", env, platform }, work);

function newFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "omh-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test.each([
  ["mounts denied: /Users/ada.l/.omh/tmp/x is not shared", "mounts denied: $OMH_HOME/tmp/x is not shared"],
  ["unix:///Users/ada.l/.docker/run/docker.sock", "unix://~/.docker/run/docker.sock"],
  ["/mnt/c/Users/Ada Byron/app and C:\\Users\\Countess", "/mnt/c/Users/[user]/app and C:\\Users\\[user]"],
  ["the Docker context Ada.L-work, in Canada", "the Docker context [user]-work, in Canada"],
  ["GET https://ada:word@npm.corp.example/x?key=1 failed", "GET https://[address] failed"],
  ["it refused made-up+key(1)", "it refused [secret]"],
  ["could not pull registry.acme.example/debian:13", "could not pull [address]/debian:13"],
  ["lookup hub.acme.example on 10.1.2.3:53: no such host", "lookup [address] on [address]:53: no such host"],
  ["Could not resolve 'proxy.acme.example'.", "Could not resolve '[address]'."],
  ["dial tcp [fd00:1::7]:3128, for acmeproxy", "dial tcp [address]:3128, for [address]"],
  ["deb.debian.org, 127.0.0.1 and daemon.json", "deb.debian.org, 127.0.0.1 and daemon.json"],
  ["linux 5.15.167.4-microsoft, 6.8.5-301.fc40.x86_64", "linux 5.15.167.4-microsoft, 6.8.5-301.fc40.x86_64"],
  ["Docker 28.2.2, rootless", "Docker 28.2.2, rootless"],
])("a report does not repeat what is private in: %s", (text, shown) => {
  const env = { HOME: "/Users/ada.l", USER: "ada.l", LOGNAME: "docker", MY_API_KEY: "made-up+key(1)" };
  expect(on("darwin", { ...env, https_proxy: "acmeproxy:3128" }, () => anonymous(text))).toBe(shown);
});

test("a report does not name the machine", () => {
  const name = hostname();
  const isCommon = /^(localhost|debian|ubuntu)$/.test(name);
  expect(on("linux", { HOME: "/ada" }, () => anonymous(`on ${name}`))).toBe(
    `on ${isCommon ? name : "[machine]"}`,
  );
});

test("WSL is named, and its distribution is not", () => {
  const { system } = on("linux", { WSL_DISTRO_NAME: "Adas-Ubuntu" }, describeMachine);
  expect(system).toMatch(/^linux .*, WSL$/);
  expect(system).not.toContain("Ada");
});

test("a Mac needs programs that Linux does not", async () => {
  const PATH = newFolder();
  for (const name of ["sh", "rm", "chmod", "du", "stty", "tar", "ssh-keygen"])
    symlinkSync("/bin/sh", join(PATH, name));
  expect(await on("linux", { PATH }, programsCheck)).toMatchObject({
    status: "pass",
    detail: expect.stringMatching(/^warning: without curl/),
  });
  expect(await on("darwin", { PATH }, programsCheck)).toMatchObject({
    status: "fail",
    detail: expect.stringContaining("ps, lsof"),
  });
});

test("only a Mac's Keychain is asked, and one that cannot be read is a failure", async () => {
  const home = newFolder();
  const security = standInPrograms(join(home, "bin"));
  security.set("absent");
  const env = { PATH: security.PATH, OMH_HOME: home };
  expect((await on("linux", env, keychainCheck)).status).toBe("skipped");
  await expect(on("darwin", env, keychainCheck)).rejects.toThrow("cannot be read");
});

test.each([
  ["CapEff:\t0000\nCapBnd:\t0000\nNoNewPrivs:\t1\n", false, "pass"],
  ["CapEff:\t0000\nCapBnd:\t0000\n", true, "pass"],
  ["CapEff:\t0000\nCapBnd:\t0000\n", false, "fail"],
  ["CapEff:\t0000\nCapBnd:\t0000\nNoNewPrivs:\t0\n", true, "fail"],
  ["CapEff:\t0000\nCapBnd:\t00a8\nNoNewPrivs:\t1\n", false, "fail"],
  ["", true, "fail"],
])("privileges of %j, with a kernel of its own %s: %s", (status, hasOwnKernel, verdict) => {
  expect(privilegesCheck(status, hasOwnKernel).status).toBe(verdict);
});

test("a disk that is nearly full, or was not measured, fails", () => {
  const statuses = [2e9, 0.9e9, Number.NaN].map((bytes) => roomCheck("disk", bytes, "it", "Prune").status);
  expect(statuses).toEqual(["pass", "fail", "fail"]);
});

test("a row that hangs fails, and the next still runs", async () => {
  const rows = await runInTurn(
    { hung: () => new Promise(() => {}), next: async () => pass("next", "") },
    100,
  );
  expect(rows).toMatchObject([
    { status: "fail", detail: expect.stringContaining("did not finish") },
    { status: "pass" },
  ]);
});
