import { existsSync } from "node:fs";
import { join } from "node:path";
import { testEngine } from "../support/teardown.ts";
import { BIN, type World } from "../support/world.ts";
import { imageOfSession, interleaved, ms, settled, timeToPrompt, withWorld } from "./measure.ts";
import { LARGE, SMALL } from "./repositories.ts";

const PEER = join(import.meta.dirname, "../../node_modules/@devcontainers/cli/devcontainer.js");
/** A newer client asks this engine for what it lacks. */
const DOCKER = existsSync("/usr/bin/docker") ? "/usr/bin/docker" : "docker";
const OFFLINE = process.platform === "linux" ? ["unshare", "--map-root-user", "--net"] : [];

export const columns = ["OMH", "@DEVCONTAINERS/CLI", "TIMES AS FAST"];

/** The peer gets omh's image, and has its optional work turned off. */
function peerIn(world: World, image: string) {
  const config = join(world.dir, "devcontainer.json");
  world.write(
    config,
    JSON.stringify({
      image,
      workspaceFolder: "/work",
      workspaceMount: `source=\${localWorkspaceFolder},target=/work,type=bind`,
      runArgs: ["--label", `omh.home=${world.home}`, "--network", "none"],
      updateRemoteUserUID: false,
      userEnvProbe: "none",
    }),
  );
  let made = 0;
  const peer = (verb: string) => `"$1" "$2" ${verb} --docker-path "$3" --config "$4" --workspace-folder "$5"`;
  const toPrompt = (script: string) => {
    const words = [process.execPath, PEER, DOCKER, config, join(world.dir, `peer-${made}`)];
    return timeToPrompt(world, [...OFFLINE, "sh", "-c", script, "sh", ...words]);
  };
  const rejoin = `exec ${peer("exec")} bash`;
  return {
    rejoin: () => toPrompt(rejoin),
    newSession: () =>
      toPrompt(`git worktree add -q -b peer-${++made} "$5" && ${peer("up")} >/dev/null && ${rejoin}`),
  };
}

async function measure(world: World, label: string): Promise<string[][]> {
  world.env.DOCKER_HOST = (await testEngine()).address.url;
  const peer = peerIn(world, await imageOfSession(world));
  const omh = (...args: string[]) => timeToPrompt(world, [process.execPath, BIN, ...args]);
  const row = (work: string, [ours, theirs]: number[]) => [
    work,
    ms(ours),
    ms(theirs),
    (theirs / ours).toFixed(1),
  ];
  const made = await interleaved(
    5,
    settled(world, () => omh("--new", "shell")),
    settled(world, peer.newSession),
  );
  const rejoined = await interleaved(9, () => omh("shell"), peer.rejoin);
  return [row(`New session, ${label}`, made), row(`Rejoin, ${label}`, rejoined)];
}

export default async function (): Promise<string[][]> {
  const small = await withWorld(SMALL, (world) => measure(world, "small"));
  return [...small, ...(await withWorld(LARGE, (world) => measure(world, "large")))];
}
