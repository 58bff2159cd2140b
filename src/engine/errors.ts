import { messageOf, OmhError } from "../core/errors.ts";
import { type EngineAddress, PRIVATE_ENGINE } from "./addresses.ts";

/** The engine could not be asked. It says nothing about what is running there. */
export class EngineUnreachable extends OmhError {
  constructor(address: EngineAddress, cause: unknown) {
    const start =
      address.url === PRIVATE_ENGINE.url
        ? "Start it again: omh setup"
        : "Start it and run the command again, or look for another: omh setup";
    const denied = messageOf(cause).includes("EACCES");
    super("engine_unreachable", `the engine at ${address.url} (${address.source}) does not answer`, {
      evidence: messageOf(cause),
      remedy: denied ? 'You may not use its socket. Join its group: sudo usermod -aG docker "$USER"' : start,
      cause,
    });
  }
}

export const SHARE_THE_HOME =
  "The engine cannot see omh's home. Share that folder with its virtual machine, writable, or set OMH_HOME to one that is shared.";

// The API has one status, 500, for all of these, so only its words tell them apart.
const REMEDIES: [RegExp, string][] = [
  [/no space left on device/i, "The engine's disk is full. Free some space: omh prune, or docker system df"],
  [/minimum memory limit/i, "Give the sandbox more: omh repo set sandbox_memory 4g"],
  [
    /unknown (or invalid )?runtime/i,
    "Add it to the engine, as docs/engines.md shows, or do without: omh repo set sandbox_runtime default",
  ],
  [
    /network enabled in root network namespace/,
    "This runsc cannot set up a network on this kernel. Upgrade it, or add --network=none to its runtimeArgs.",
  ],
  [
    /address pool|available.*subnet/i,
    "The engine has no addresses left for a network. Remove unused ones: omh prune, or docker network prune",
  ],
  [
    /mounts denied|not shared from the host|bind source path does not exist|statfs .*no such file/i,
    SHARE_THE_HOME,
  ],
];

export function remedyFor(words: string, otherwise: string): string {
  return REMEDIES.find(([pattern]) => pattern.test(words))?.[1] ?? otherwise;
}

/** The engine answered, and said no. */
export class EngineRefusal extends OmhError {
  constructor(
    action: string,
    readonly status: number,
    cause: unknown,
  ) {
    const words = messageOf(cause).replace(/^\(HTTP code \d+\) [^-]*- /, "");
    super("engine_refused", `the engine would not ${action}`, {
      evidence: words,
      remedy: remedyFor(words, "Run the command again; if it persists, check the engine: omh doctor"),
      cause,
    });
  }
}

/** For `.catch`: the given statuses become undefined, and every other failure stays one. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof EngineRefusal && statuses.includes(error.status)) return undefined;
    throw error;
  };
}

/** What went wrong, with the engine's own words, on one line. */
export function reasonOf(error: unknown): string {
  const evidence = error instanceof OmhError ? error.evidence?.trim() : undefined;
  return evidence ? `${messageOf(error)}: ${evidence}` : messageOf(error);
}
