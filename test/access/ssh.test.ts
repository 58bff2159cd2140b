import { execFile } from "node:child_process";
import { lstatSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { includesAliases, writeAliases } from "../../src/access/ssh/config.ts";
import { defaultEditor } from "../../src/access/ssh/editors.ts";
import { findRepo } from "../../src/git/repo.ts";
import { replaceAliases } from "../../src/session/ssh-aliases.ts";
import { findProgram, installFromDebian } from "../support/programs.ts";
import { Terminal } from "../support/terminal.ts";
import { World } from "../support/world.ts";

const w = new World({ name: "My App" });
const env = { OMH_HOME: w.home, HOST_WORD: "it's 100%\nsecret" };
let alias: string;
let config: string;

function run(program, args) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const options = { cwd: w.dir, env: { ...w.env, ...env, OMH_HOME: undefined } };
    const child = execFile(program, args, options, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode!, stdout, stderr }),
    );
    child.stdin!.end();
  });
}
const ssh = (...args) => run("ssh", ["-F", config, ...args]);

beforeAll(async () => {
  if (!findProgram("ssh")) await installFromDebian("openssh-client");
  if (!findProgram("rsync")) await installFromDebian("rsync");
  w.write(join(w.home, "settings.toml"), '[env]\nPLAIN = "plain"\nWORD = "$HOST_WORD"\n');
  await w.sh("true", [], { env });
  ({ alias, config } = await w.json(["s", "attach"], { env }));
});
afterAll(() => w.destroy());

test("ssh logs in by alias as the agent, with the agent's environment", async () => {
  const { code, stdout, stderr } = await ssh(alias, 'whoami; cat README.md; echo "$PLAIN $WORD"; exit 7');
  expect({ code, stdout, stderr }).toEqual({
    code: 7,
    stdout: `agent\nhello\nplain ${env.HOST_WORD}\n`,
    stderr: "",
  });
  const variables = (await ssh(alias, "env; grep CapEff /proc/self/status")).stdout;
  expect(variables).toMatch(/^OMH_SESSION=s01$/m);
  expect(variables).toMatch(/CapEff:\s0+$/m);
  expect(variables).not.toMatch(/PRIVATE KEY|SSH_AUTH_SOCK/);
});

test("an interactive login has a terminal, in /work", async () => {
  const terminal = new Terminal("ssh", ["-F", config, alias], { env: w.env });
  await terminal.waitFor(":/work");
  terminal.type("tty; exit\r");
  await terminal.waitFor("/dev/pts/");
  expect(await terminal.exited).toBe(0);
});

test("scp and rsync move files, and a stopped sandbox is started for them", async () => {
  await w.ok(["s", "down"]);
  writeFileSync(join(w.dir, "in.txt"), "carried\n");
  expect(await run("scp", ["-F", config, "in.txt", `${alias}:/work/`])).toMatchObject({ code: 0 });
  expect(await run("rsync", ["-e", `ssh -F ${config}`, `${alias}:/work/in.txt`, "out.txt"])).toMatchObject({
    code: 0,
  });
  expect(readFileSync(join(w.dir, "out.txt"), "utf8")).toBe("carried\n");
  await run("scp", ["-F", config, "in.txt", `${alias}:by-scp`]);
  await run("rsync", ["-e", `ssh -F ${config}`, "in.txt", `${alias}:by-rsync`]);
  expect(await w.sh("cd; ls by-*")).toBe("by-rsync\nby-scp\n");
});

test("the host key is pinned, and the sandbox gets no way back to the host", async () => {
  const back = await ssh(
    "-o",
    "ExitOnForwardFailure=yes",
    "-R",
    `/tmp/back.sock:${w.dir}/none.sock`,
    alias,
    "true",
  );
  expect([back.code, back.stderr]).toEqual([255, expect.stringContaining("remote port forwarding failed")]);
  const unpinned = await ssh("-o", "UserKnownHostsFile=/dev/null", alias, "true");
  expect(unpinned.stderr).toContain("Host key verification failed");
  w.write(join(w.dir, "config"), `Include ${config}\nHost *\n  ForwardAgent yes\n  ForwardX11 yes\n`);
  const { stdout } = await run("ssh", ["-F", "config", "-G", alias]);
  expect(stdout.match(/^forward(agent|x11) .*/gm)!.sort()).toEqual(["forwardagent no", "forwardx11 no"]);
});

test("a session made later has an alias too, and one that does not exist is named", async () => {
  const later = alias.replace(/s01$/, "s02");
  expect((await ssh(later, "true")).stderr).toContain(`no session has the alias ${later}`);
  await w.sh("true", ["--new"]);
  expect((await ssh(later, "hostname")).stdout).toBe("s02\n");
});

test("the user's ssh config changes only after a yes, and then the editor opens", async () => {
  const [link, real] = [join(w.userHome, ".ssh/config"), join(w.dir, "dotfiles/ssh")];
  const own = "Host work\n  User ada\n";
  w.write(real, own);
  symlinkSync(real, link);
  w.write(join(w.dir, "bin/code"), '#!/bin/sh\necho "opened $*"\n', 0o755);
  const withCode = { env: { PATH: `${w.dir}/bin:${w.env.PATH}` } };

  const unasked = await w.omh(["s01", "attach", "code"], withCode);
  expect([unasked.code, unasked.stderr]).toEqual([1, expect.stringContaining("attach code --yes")]);
  for (const [answer, config] of [
    ["n", own],
    ["y", `Include ~/.ssh/config.d/omh\n\n${own}`],
  ]) {
    const terminal = w.terminal(["s01", "attach", "code"], { ...withCode, cols: 200 });
    await terminal.waitFor("[y/N]");
    terminal.type(`${answer}\r`);
    await terminal.exited;
    expect(readFileSync(real, "utf8")).toBe(config);
  }
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(await w.ok(["s01", "attach", "code"], withCode)).toBe(`opened --remote ssh-remote+${alias} /work\n`);

  w.write(join(w.home, "editors/mine.toml"), 'name = "mine"\nbin = "not-installed"\nargs = ["$URL"]\n');
  expect(await w.ok(["s01", "attach", "mine"])).toBe(`ssh://${alias}/work\n`);
  expect((await w.omh(["s01", "attach", "notepad"])).stderr).toContain("no editor called notepad");
});

test.each([
  ["Include ~/.ssh/config.d/omh\nHost a\n", true],
  ['# mine\r\ninclude "config.d/*"\r\n', true],
  ["Host a\n  Include config.d/omh\n", false],
  ["# Include config.d/omh\n", false],
  ["Include config.d/*.conf\n", false],
])("%j includes the aliases: %s", (text, included) => {
  expect(includesAliases(text)).toBe(included);
});

test("$EDITOR is the default only when omh knows it", () => {
  expect(defaultEditor({ EDITOR: "/usr/local/bin/code --wait" })).toBe("code");
  expect(defaultEditor({ EDITOR: "nano" })).toBeUndefined();
  expect(defaultEditor({ EDITOR: "code", OMH_EDITOR: "zed" })).toBe("zed");
});

test("a checkout's aliases can be taken out, and the other checkouts' stay", async () => {
  const other = findRepo(w.makeRepo("other", {}));
  vi.stubEnv("HOME", w.userHome).stubEnv("OMH_HOME", w.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  await writeAliases(findRepo(w.repo));
  const before = readFileSync(config, "utf8");
  await writeAliases(other);
  expect(readFileSync(config, "utf8")).toContain(other.key);
  await replaceAliases(other, undefined);
  expect(readFileSync(config, "utf8")).toBe(before);
});
