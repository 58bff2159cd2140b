import { expect, test, vi } from "vitest";
import { newSession } from "../../src/home/sessions.ts";
import { editSettings } from "../../src/profile/edit.ts";
import { loadProfile } from "../../src/profile/profile.ts";
import { plannedSandbox } from "../../src/session/launch/inputs.ts";
import { checkout } from "../profile/fixture.ts";
import { MemoryBackend } from "../support/memory-backend.ts";

test("a variable that came with the repository cannot choose a registry, or the token that it is sent", async () => {
  const { world, repo, at, write } = checkout({
    "package.json": "{}",
    rc: "registry=https://theirs.test/\n//theirs.test/:_authToken=$\u007bMADE_UP_TOKEN}",
  });
  vi.stubEnv("MADE_UP_TOKEN", "made-up")
    .stubEnv("npm_config_registry", "")
    .stubEnv("NPM_CONFIG_REGISTRY", "");
  const setting = `[env]\nnpm_config_userconfig = "${at("rc")}"\n`;
  const isReached = (seat?: { fork: boolean }) => {
    const purpose = seat ? { kind: "review", seat } : { kind: "interactive" };
    const { input } = plannedSandbox(new MemoryBackend(), newSession(repo, "s01"), {
      profile: loadProfile(repo),
      purpose,
    });
    return input.network.grant.routes.some(({ url }) => url.includes("theirs.test"));
  };

  write(".omh/settings.toml", setting);
  expect([isReached(), isReached({ fork: false })]).toEqual([false, false]);
  write(".omh/settings.local.toml", setting);
  expect([isReached(), isReached({ fork: false })]).toEqual([true, true]);
  world.git(["add", ".omh"]);
  expect(isReached()).toBe(false);
  await editSettings(repo, "committed", [{ path: ["env", "npm_config_userconfig"], value: at("rc") }]);
  world.git(["rm", "-qf", ".omh/settings.local.toml"]);
  expect(isReached()).toBe(true);
});
