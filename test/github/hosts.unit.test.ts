import { expect, test } from "vitest";
import { apiOfAddresses } from "../../src/github/hosts.ts";
import { findLogin } from "../../src/github/login.ts";
import { logInWithGh } from "../support/github/server.ts";
import { findProgram, installFromDebian } from "../support/programs.ts";
import { newWorld } from "../support/world.ts";

const CLOUD = "https://api.github.com/";
const SERVER = "https://git.example.invalid/api/v3";
const TUNNEL = "http://127.0.0.1:1/api/v3";
const INSTALLING = { timeout: 900_000 };

test.each<[string[], Record<string, string>, string]>([
  [["https://GitHub.com/acme/app.git"], {}, CLOUD],
  [["ssh://git@ssh.github.com:443/acme/app"], {}, CLOUD],
  [["git@github.com:acme/app"], { GH_HOST: "git.example.invalid" }, CLOUD],
  [["gh:acme/app", "https://github.com/acme/app"], {}, CLOUD],
  [["https://github.com/acme/app", "https://mirror.invalid/acme/app"], {}, CLOUD],
  [["acme@acme.ghe.com:acme/app"], {}, "https://api.acme.ghe.com/"],
  [["git@git.example.invalid:acme/app"], {}, SERVER],
  [["ssh://git@git.example.invalid:2222/acme/app"], {}, SERVER],
  [["http://me:made-up@git.example.invalid:8080/acme/app"], {}, SERVER],
  [["https://github.com@git.example.invalid/acme/app"], {}, SERVER],
  [["https://github.com.example.invalid:8443/a/b"], {}, "https://github.com.example.invalid:8443/api/v3"],
  [["git@git.example.invalid:acme/app"], { GITHUB_API_URL: `${SERVER}/x` }, `${SERVER}/x`],
  [["git@git.example.invalid:acme/app"], { GITHUB_API_URL: TUNNEL, GH_HOST: "git.example.invalid" }, TUNNEL],
  [["/srv/a:b/acme/app.git"], {}, CLOUD],
  [["file:///srv/acme/app.git"], { GH_HOST: "git.example.invalid" }, SERVER],
])("%j with %j is at %s", async (addresses, env, api) => {
  expect((await apiOfAddresses(addresses, { PATH: "/nonexistent", ...env })).href).toBe(api);
});

test.each([
  [{ GITHUB_API_URL: SERVER }, "the remote is on github.com, and GITHUB_API_URL is on git.example.invalid"],
  [{ GITHUB_API_URL: "https://me:made-up@api.github.com" }, "no password"],
  [{ GITHUB_API_URL: "http://api.github.com" }, "https"],
  [{ GH_HOST: "https://github.com" }, "GH_HOST must be the name of a host"],
])("%j is refused for a remote on github.com", async (env, message) => {
  await expect(apiOfAddresses(["https://github.com/acme/app"], env)).rejects.toThrow(message);
});

test("an alias in ssh's configuration is followed", INSTALLING, async () => {
  if (!findProgram("ssh")) await installFromDebian("openssh-client");
  const world = newWorld();
  world.write(`${world.dir}/config`, "Host work\n  HostName github.com\n");
  // ssh finds its configuration by the user's account, and not by HOME.
  world.write(
    `${world.dir}/ssh`,
    `#!/bin/sh\nexec ${findProgram("ssh")} -F ${world.dir}/config "$@"\n`,
    0o755,
  );
  expect((await apiOfAddresses(["git@work:acme/app"], { PATH: world.dir })).href).toBe(CLOUD);
});

test("each token goes to its own host alone", INSTALLING, async () => {
  const world = newWorld();
  await logInWithGh(world, { "github.com": "stored-cloud", "git.example.invalid": "stored-server" });
  const token = async (api: string, env: object) =>
    (await findLogin(new URL(api), { ...world.env, ...env })).token;
  const cloud = { GH_TOKEN: "cloud", GITHUB_TOKEN: "cloud-2" };
  const server = { GH_ENTERPRISE_TOKEN: "server", GITHUB_ENTERPRISE_TOKEN: "server-2" };
  const named = { ...cloud, ...server, GH_HOST: "git.example.invalid" };

  expect(await token(CLOUD, named)).toBe("cloud");
  expect(await token("https://api.acme.ghe.com", { ...named, GH_TOKEN: "" })).toBe("cloud-2");
  expect(await token(CLOUD, server)).toBe("stored-cloud");
  expect(await token(SERVER, named)).toBe("server");
  expect(await token(SERVER, { ...cloud, GITHUB_API_URL: SERVER })).toBe("stored-server");
  expect(await token(SERVER, { ...cloud, ...server })).toBe("stored-server");
  for (const host of ["other.invalid", "notgithub.com.invalid", "ghe.com.invalid"])
    await expect(token(`https://${host}/api/v3`, named)).rejects.toThrow(`no login for ${host}`);
});
