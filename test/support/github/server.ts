import { expect, onTestFinished } from "vitest";
import { connectGitHub } from "../../../src/github/connect.ts";
import { findProgram, installFromDebian } from "../programs.ts";
import { newWorld, type World } from "../world.ts";
import { GitHubStandIn } from "./stand-in.ts";

/** A stand-in for the running test, which fails if any exchange broke GitHub's OpenAPI description. */
export async function newGitHub(): Promise<GitHubStandIn> {
  const hub = await new GitHubStandIn().start();
  onTestFinished(() => {
    hub.stop();
    expect([...new Set(hub.faults)]).toEqual([]);
  });
  return hub;
}

/** A user's checkout, hosted as acme/app, and a client that does not space out its writes. */
export async function hostedRepo() {
  const world = newWorld();
  const hub = await newGitHub();
  Object.assign(world.env, hub.env);
  const repo = hub.addRepo("acme/app", world.repo);
  return {
    world,
    hub,
    repo,
    github: await connectGitHub(new URL(hub.url), hub.env, { throttle: false, retryMs: 1 }),
  };
}

/** Gives the real gh a stored token for each host. */
export async function logInWithGh(world: World, tokens: Record<string, string>): Promise<void> {
  if (!findProgram("gh")) await installFromDebian("gh");
  world.env.GH_NO_UPDATE_NOTIFIER = "1";
  const hosts = Object.entries(tokens).map(([host, token]) => `${host}:\n  oauth_token: ${token}\n`);
  world.write(`${world.userHome}/.config/gh/hosts.yml`, hosts.join(""));
}
