import { digest } from "../../core/digest.ts";
import { GUEST } from "../../core/paths.ts";
import type { Limits, Mount, Recipe } from "../../core/sandbox.ts";
import { SHELL } from "../../core/session.ts";
import { credentialPart } from "./credential.ts";
import { featuresPart, graphLayerPart } from "./features.ts";
import { harnessPart } from "./harness.ts";
import type { PlanInput } from "./input.ts";
import { agentLayer, BASE_LAYER } from "./layers.ts";
import { networkName, networkPart } from "./network.ts";
import type { PlanPart, StagedFile } from "./part.ts";
import { may, type Permission } from "./purpose.ts";
import { runtimePart } from "./runtime.ts";
import { seatMounts, seatPart } from "./seat.ts";
import { settingsPart } from "./settings.ts";
import type { Stamp } from "./stamp.ts";
import { toolchainPart } from "./toolchain.ts";
import { carryPart, workspacePart } from "./workspace.ts";

/** All that a sandbox is made from. `--dry-run` prints it and a launch carries it out. */
export interface Plan {
  recipe: Recipe;
  mounts: Mount[];
  files: StagedFile[];
  env: Record<string, string>;
  secretEnv: Record<string, string>;
  path: string[];
  daemons: string[][];
  preparations: string[][];
  /** The repository's network, or `none`. */
  network: string;
  limits: Limits;
  /** Set when the sandbox is not on the engine's default runtime, and so may have a kernel of its own. */
  runtime: string | undefined;
  stamp: Stamp;
  notices: string[];
}

function ownPart({ session, guestDirectory, user }: PlanInput): PlanPart {
  // As root, tar gives each file its archived owner, which no sandbox may do. A rootless engine's agent is root.
  const forRoot = user.uid === 0 && { TAR_OPTIONS: "--no-same-owner" };
  return {
    layers: [BASE_LAYER],
    mounts: [
      { kind: "bind", source: guestDirectory, target: GUEST.bin, readOnly: true },
      { kind: "tmpfs", target: GUEST.sockets },
    ],
    env: {
      HOME: GUEST.home,
      USER: "agent",
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      OMH_SESSION: session.id,
      ...forRoot,
    },
    stamp: { "omh's version": digest(guestDirectory) },
  };
}

/**
 * In the order of their layers, the most widely shared first. A later part's variable wins. A part that gives the
 * sandbox something of the user's names the permission that it needs, unless a setting's own permission covers it.
 */
const PARTS: [part: (input: PlanInput) => PlanPart, needs: Permission | "no permission"][] = [
  [ownPart, "no permission"],
  [carryPart, "carried files"],
  [workspacePart, "no permission"],
  [graphLayerPart, "no permission"],
  [featuresPart, "features"],
  [seatPart, "no permission"],
  [harnessPart, "no permission"],
  [toolchainPart, "no permission"],
  [settingsPart, "no permission"],
  [runtimePart, "no permission"],
  [credentialPart, "no permission"],
  [networkPart, "no permission"],
];

const fingerprint = (value: unknown) => digest(JSON.stringify(value));

export function planSandbox(input: PlanInput): Plan {
  const parts = PARTS.flatMap(([part, needs]) =>
    needs === "no permission" || may(input.purpose, needs) ? [part(input)] : [],
  );
  const all = <T>(pick: (part: PlanPart) => T[] | undefined): T[] =>
    parts.flatMap((part) => pick(part) ?? []);
  const merged = <T extends object>(pick: (part: PlanPart) => T | undefined): T =>
    Object.assign({}, ...parts.map(pick));

  const mounts = seatMounts(
    input,
    all((part) => part.mounts),
  );
  const recipe: Recipe = {
    root: parts.findLast((part) => part.root)?.root ?? { kind: "debian" },
    layers: [
      ...all((part) => part.foundation),
      ...all((part) => part.layers),
      agentLayer(input.user, mounts),
    ],
  };
  const env = merged((part) => part.env);
  const path = all((part) => part.path);
  const daemons = all((part) => part.daemons);
  const preparations = all((part) => part.preparations);
  const limits = merged((part) => part.limits);
  const network = parts.some((part) => part.joinsNetwork) ? networkName(input.session.repo) : "none";
  const facts = {
    image: fingerprint(recipe),
    mounts: fingerprint(mounts.filter(({ target }) => target !== GUEST.bin)),
    environment: fingerprint([env, path]),
    "background programs": fingerprint([daemons, preparations]),
    limits: fingerprint(limits),
    network,
    ...merged((part) => part.stamp),
    harness: input.adapter?.name ?? SHELL,
  };
  return {
    ...{ recipe, mounts, env, path, daemons, preparations, network, limits },
    runtime: parts.findLast((part) => part.runtime)?.runtime,
    files: all((part) => part.files),
    secretEnv: merged((part) => part.secretEnv),
    stamp: { facts, grants: all((part) => part.grants) },
    notices: [...input.profile.notices, ...all((part) => part.notices)],
  };
}
