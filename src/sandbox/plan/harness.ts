import { join } from "node:path";
import { GUEST } from "../../core/paths.ts";
import type { Layer, Mount } from "../../core/sandbox.ts";
import type { Session } from "../../core/session.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { droppedNotices, fitProfile } from "../../harness/fit.ts";
import {
  activityOf,
  GUEST_ACTIVITY,
  GUEST_PROFILE,
  homeOf,
  isInWork,
  stagedName,
  stageOf,
} from "../../harness/places.ts";
import { targetsOf } from "../../harness/render/profile.ts";
import { reservedNotices, variablesIn } from "../../harness/reserved.ts";
import { setupsFor } from "../../harness/setup.ts";
import { fill } from "../../harness/template.ts";
import type { Profile } from "../../profile/types.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";

export function harnessLayer({ name, bin, version, install }: Adapter): Layer {
  return {
    name,
    kind: "harness",
    context: "harness",
    args: { BIN: bin },
    files: { "install.sh": fill(install, { version }) },
    labels: { "omh.adapter": name },
  };
}

/** What the harness runs on. It stays off the PATH, so that the project keeps its own. */
function runtimeLayer({ name, conda }: Adapter): Layer {
  return {
    name: `${name}-runtime`,
    kind: "runtime",
    context: "toolchain",
    args: { STEP: `sh conda.sh create --yes --prefix /opt/${name}/runtime ${conda.join(" ")}` },
    hostPrograms: ["micromamba"],
    labels: { "omh.adapter": name },
  };
}

function profileMounts(session: Session, adapter: Adapter): Mount[] {
  const stage = stageOf(session, adapter.name);
  const inWork = new Set(targetsOf(adapter).flatMap(({ path }) => (isInWork(path) ? [path] : [])));
  return [
    { source: stage, target: GUEST_PROFILE },
    ...[...inWork].map((target) => ({ source: join(stage, stagedName(target)), target })),
  ].map((mount) => ({ kind: "bind", ...mount, readOnly: true }));
}

/** What omh's own features lose is not the user's to act on, so only doctor names it. */
function noticesOf(adapter: Adapter, profile: Profile): string[] {
  const { name, settings } = adapter;
  const dropped = fitProfile(adapter, profile).dropped.filter(({ origin }) => !origin.startsWith("feature:"));
  const notices = [
    ...droppedNotices(name, dropped),
    ...reservedNotices(adapter, `[harness.${name}.env]`, variablesIn(profile.settings.harness[name])),
  ];
  const isUnused = name in profile.settings.harness && !settings;
  return isUnused
    ? [...notices, `${name} dropped [harness.${name}] (its adapter names no settings file)`]
    : notices;
}

export function harnessPart({ session, profile, adapter, standIn, credential }: PlanInput): PlanPart {
  const home: Mount = { kind: "bind", source: homeOf(session, adapter?.name ?? "shell"), target: GUEST.home };
  if (!adapter) return { mounts: [home] };
  const setups = setupsFor(adapter, { settings: profile.settings, standIn, keys: credential.env });
  return {
    layers: [...(adapter.conda.length > 0 ? [runtimeLayer(adapter)] : []), harnessLayer(adapter)],
    mounts: [
      home,
      { kind: "bind", source: activityOf(session), target: GUEST_ACTIVITY },
      ...profileMounts(session, adapter),
    ],
    env: Object.assign({}, ...setups.map(({ env }) => env)),
    notices: noticesOf(adapter, profile),
  };
}
