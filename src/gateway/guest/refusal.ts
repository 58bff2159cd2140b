import { type Endpoint, entryFor, isListed, LOCALHOST } from "./hosts.ts";

/** A request that policy stops. The message is for the agent, and `why` for `omh s net`. */
export class Refusal extends Error {
  constructor(
    readonly why: string,
    message: string,
    readonly status = 403,
  ) {
    super(message);
  }
}

export const UNLISTED = "unlisted";
export const UNNEEDED = "unlisted, and the harness does without it";

export function askFor(endpoint: Endpoint): string {
  return `If you need it, ask the user to run: omh allow ${entryFor(endpoint)}`;
}

export function unlisted(endpoint: Endpoint, unneeded: string[] = []): Refusal {
  const why = isListed(unneeded, endpoint) ? UNNEEDED : UNLISTED;
  return new Refusal(why, `omh blocked ${entryFor(endpoint)}: it is not listed. ${askFor(endpoint)}`);
}

export function refused(endpoint: Endpoint, why: string, advice = askFor(endpoint)): Refusal {
  return new Refusal(why, `omh blocked a request to ${entryFor(endpoint)}: ${why}. ${advice}`);
}

/** No retry can succeed, and a harness would repeat a 502 for minutes and say nothing. */
export function loopbackApart(port: number): Refusal {
  const why = "rootless Docker keeps containers from this machine's loopback";
  const advice = "Serve it on another of the machine's addresses and name that, or use Podman.";
  return new Refusal(why, `omh cannot reach ${LOCALHOST}:${port}: ${why}. ${advice}`, 400);
}
