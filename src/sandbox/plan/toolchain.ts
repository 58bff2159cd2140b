import type { Layer, Mount } from "../../core/sandbox.ts";
import type { Repo } from "../../core/session.ts";
import { LABEL } from "../../engine/labels.ts";
import { reservedNotices, withoutReserved } from "../../harness/reserved.ts";
import type { Tool } from "../../toolchain/tools.ts";
import { boundsOf, covers } from "../../toolchain/versions.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";
import { may } from "./purpose.ts";

/** Where the toolchain layer puts its tools, and its list of the versions that it could not have. */
export const TOOLS = { bin: "/opt/omh/bin", unmet: "/opt/omh/unmet" } as const;

/** Browsers crash on the engine's 64 MB. Only what is written there takes memory. */
const SHM_BYTES = 1 << 30;

/** Gives a user's image a Node that omh's programs and the harnesses can run on. */
const FOUNDATION_LAYER: Layer = {
  name: "foundation",
  kind: "base",
  context: "toolchain",
  args: { STEP: "sh system-node.sh" },
  hostPrograms: ["micromamba"],
};

function isInBase({ "in-base": present, version, range }: Tool): boolean {
  return present !== undefined && (version === undefined || (range !== undefined && covers(range, present)));
}

/** As images/toolchain/install.mjs takes it. */
function orderFor(tool: Tool) {
  const { key, name, needs = [], conda, npm, packages = [], install, version, declaredIn, range } = tool;
  const prefer = (tool.prefer ?? []).map(boundsOf);
  return {
    key,
    name,
    needs,
    conda,
    npm,
    packages,
    install,
    version,
    declaredIn,
    prefer,
    bounds: range && boundsOf(range),
  };
}

function toolchainLayer(repo: Repo, tools: Tool[], packages: string[]): Layer {
  return {
    name: "toolchain",
    kind: "toolchain",
    context: "toolchain",
    args: { STEP: "/usr/bin/node install.mjs" },
    files: { "tools.json": JSON.stringify(tools.map(orderFor)), "packages.txt": packages.join("\n") },
    hostPrograms: tools.some(({ conda }) => conda) ? ["micromamba"] : [],
    labels: { [LABEL.repo]: repo.key },
  };
}

const GUEST_CACHE = "/omh/cache";

function cacheMount({ session, purpose, profile }: PlanInput): Mount {
  const volume = { kind: "volume", target: GUEST_CACHE } as const;
  return !may(purpose, "shared cache") || !profile.settings.cache.enabled
    ? { ...volume, source: `${session.container}-cache`, owner: "session" }
    : { ...volume, source: `omh-${session.repo.key}-cache`, owner: "repo" };
}

export function toolchainPart(input: PlanInput): PlanPart {
  const { session, toolchain, profile, adapter } = input;
  const { root, stacks, env, path } = toolchain;
  const { packages } = profile.settings;
  const tools = toolchain.tools.filter((tool) => root || !isInBase(tool));
  const builds = root !== undefined || tools.length > 0 || packages.length > 0;
  return {
    ...(root && { root, foundation: [FOUNDATION_LAYER] }),
    layers: builds ? [toolchainLayer(session.repo, tools, packages)] : [],
    mounts: stacks.length > 0 ? [cacheMount(input)] : [],
    env: withoutReserved(adapter, env),
    path: builds ? [...path, TOOLS.bin] : path,
    limits: { shmBytes: SHM_BYTES },
    notices: reservedNotices(adapter, "the project's devcontainer or stack", env),
  };
}
