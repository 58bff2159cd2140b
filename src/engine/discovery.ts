import { existsSync, statSync } from "node:fs";
import { ignored } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { jsonStore } from "../core/store.ts";
import { inHome } from "../home/layout.ts";
import {
  chosenAddress,
  type EngineAddress,
  type Runtime,
  socketPathOf,
  usualAddresses,
} from "./addresses.ts";
import { Engine, type EngineFacts, probeEngine } from "./engine.ts";
import { reasonOf } from "./errors.ts";

interface Remembered {
  address: EngineAddress;
  /** Changes when the engine restarts, which is when its facts can. */
  socket: string | undefined;
  facts: EngineFacts;
  /** The engine that each value of `runtime` last led to, since checkouts may differ in it. */
  urls?: Partial<Record<Runtime, string>>;
}

/** Raise this when `probeEngine` learns something new, so that engines are asked again. */
const PROBE_VERSION = 2;

const store = jsonStore<Remembered>(1);
const storePath = () => inHome.engine();

function socketIdentity(address: EngineAddress): string | undefined {
  try {
    const { ino, ctimeMs } = statSync(socketPathOf(address) ?? "");
    return `${ino}@${ctimeMs}@${PROBE_VERSION}`;
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

function recalled(address: EngineAddress, remembered: Remembered | undefined): Engine | undefined {
  const current =
    remembered?.address.url === address.url && remembered.socket === (socketIdentity(address) ?? "");
  return current ? new Engine(address, remembered.facts) : undefined;
}

export class NoEngine extends OmhError {
  constructor(tried: string[], runtime: Runtime) {
    const absent =
      runtime === "auto"
        ? "none of the usual sockets exists (Docker, Colima, OrbStack, Podman)"
        : `runtime is "${runtime}", and none of its usual sockets exists`;
    super("no_engine", "no container engine answers", {
      evidence: tried.join("\n") || absent,
      remedy: "Find or install one: omh setup",
    });
  }
}

/** Looks afresh. An engine that the user chose and that does not answer is never a reason to use another. */
export async function discoverEngine(runtime: Runtime): Promise<Engine> {
  const chosen = chosenAddress();
  if (chosen) return probeEngine(chosen);
  const tried: string[] = [];
  for (const address of usualAddresses(runtime).filter((usual) => existsSync(socketPathOf(usual) ?? ""))) {
    try {
      return await probeEngine(address);
    } catch (error) {
      tried.push(reasonOf(error));
    }
  }
  throw new NoEngine(tried, runtime);
}

/**
 * The engine that the user chose, else the one that this home's sessions run on: were that one down and
 * another taken in its place, every live sandbox would look stopped.
 */
export async function connectEngine(runtime: Runtime): Promise<Engine> {
  const remembered = store.read(storePath());
  const last = remembered?.urls?.[runtime] ?? remembered?.address.url;
  const address = chosenAddress() ?? usualAddresses(runtime).find(({ url }) => url === last);
  if (!address) return discoverEngine(runtime);
  return recalled(address, remembered) ?? probeEngine(address);
}

/** The engine that was used last, if that needs no question to it and the user has not chosen another. */
export function knownEngine(): Engine | undefined {
  const remembered = store.read(storePath());
  const address = chosenAddress() ?? remembered?.address;
  return address && recalled(address, remembered);
}

export function rememberEngine({ address, facts }: Engine, runtime: Runtime): void {
  const before = store.read(storePath());
  const urls = { ...(before && (before.urls ?? { auto: before.address.url })), [runtime]: address.url };
  const current: Remembered = { address, socket: socketIdentity(address), facts, urls };
  if (JSON.stringify(before) !== JSON.stringify(current)) store.write(storePath(), current);
}
