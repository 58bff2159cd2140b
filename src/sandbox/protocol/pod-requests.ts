/** The requests that only a Kubernetes pod serves. images/guest/pod has most of them. */
import { readFileSync } from "node:fs";
import { GUEST, shipped } from "../../core/paths.ts";
import { POD, type Root } from "../../guest/pod/places.ts";
import { bash, program } from "./commands.ts";
import { NOTHING, type None, oneOf, parsed, type Request, stream } from "./request.ts";

/** $1 is the number of the mount that holds omh's programs, which are not in their place yet. */
const LOAD_FILES = `cd ${POD.files} && mkdir -p state && tar -x --no-same-owner && ${GUEST.node} "$1/courier.mjs" mark "$2"`;
/** Each program appears whole, since another job may be running it. */
const LOAD_GATEWAY = `cd ${GUEST.bin} && mkdir -p in && tar -x -C in && mv in/pod* . && mv in/* "$1" && : >${POD.gatewayLoaded}`;
const REVOKE_GRANT = `[ ! -e ${POD.gatewayLoaded} ] || ${GUEST.bin}/pod revoke "$1"`;

export const POD_REQUESTS = {
  // A job's pod, before it starts.
  /** Its input is an archive of the mounts. */
  loadFiles: {
    does: "take the session's files",
    since: 0,
    command: (args: { programsIndex: number; roots: Root[] }) =>
      bash(LOAD_FILES, `${args.programsIndex}`, JSON.stringify(args.roots)),
    reply: NOTHING,
  },
  /** The script goes with the request, since it runs while the files are being loaded. */
  probeFence: {
    does: "try its network policy",
    since: 0,
    command: (args: { gateway: string; isClosed: boolean }) =>
      bash(
        readFileSync(shipped("images", "guest", "pod-probe"), "utf8"),
        `${POD.files}/state`,
        args.gateway,
        `${POD.gatewayPort}`,
        args.isClosed ? `${POD.canaryPort}` : "",
      ),
    reply: oneOf("fenced", "unfenced", "unreachable"),
  },
  finishLoading: {
    does: "start",
    since: 0,
    command: (_: None) => ["touch", `${POD.files}/loaded`],
    reply: NOTHING,
  },

  // A job's pod, running.
  linkGateway: {
    does: "take its gateway's address",
    since: 0,
    command: (args: { address: string }) => program("pod", "link", args.address, POD.gatewayPort),
    reply: NOTHING,
  },
  endPrograms: {
    does: "end its programs",
    since: 0,
    command: (_: None) => program("pod", "halt"),
    reply: NOTHING,
  },
  packChanges: {
    does: "send its work",
    since: 0,
    command: (args: { bytes: number; entries: number }) => program("pod", "pack", args.bytes, args.entries),
    reply: stream(),
  },

  // The gateway's pod.
  /** Its input is an archive of the gateway's programs, and of the files that go in `grants`. */
  loadGateway: {
    does: "take its programs",
    since: 0,
    command: (args: { grants: string }) => bash(LOAD_GATEWAY, args.grants),
    reply: NOTHING,
  },
  /** Its input is the grant. */
  giveGrant: {
    does: "take a grant",
    since: 0,
    command: (args: { session: string }) => program("pod", "grant", args.session),
    reply: NOTHING,
  },
  /** It answers with the session's record of requests. */
  revokeGrant: {
    does: "give up a grant",
    since: 0,
    command: (args: { session: string }) => bash(REVOKE_GRANT, args.session),
    reply: parsed((output) => output, 4 << 20),
  },
} satisfies Record<string, Request>;
