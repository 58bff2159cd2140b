import type { StandIn } from "../../harness/setup.ts";
import type { Profile } from "../../profile/types.ts";

/** What makes a session a read-only seat. It is kept in the session's record, so that no later launch widens it. */
export interface Seat {
  /** Whether the code under review comes from somebody who cannot write to the repository. */
  fork: boolean;
  hasDiff?: boolean | undefined;
  /** A `provider/model` leaves the seat with that provider's key alone. */
  model?: string | undefined;
  /** The set of prefetched dependencies that its own cache starts from. */
  prefetched?: string | undefined;
  /** Set for the one seat that writes that set. It holds trunk, and no agent runs in it. */
  prefetches?: true;
}

/** Changes the profile before the purpose's permissions are applied, so it cannot widen them. */
type Adjust = (profile: Profile) => Profile;

/** Why a sandbox is opened. All that differs between kinds of sandbox follows from this and the tables below. */
export type Purpose =
  /** A user launches a harness or a shell. */
  | { kind: "interactive" }
  /** omh runs a command of its own in a session, such as a check or a copy. */
  | { kind: "command" }
  | { kind: "demo"; standIn: StandIn }
  | { kind: "job"; job: string }
  | { kind: "review"; seat: Seat; job: string | undefined }
  /** Downloads trunk's dependencies for reviews. */
  | { kind: "prefetch"; seat: Seat; standIn: StandIn }
  /** Runs the harness against a scripted model, to prove what it loads. */
  | { kind: "trial"; standIn: StandIn; adjust?: Adjust }
  /** Looks around in a sandbox that is made as the user's own are. */
  | { kind: "inspection"; adjust?: Adjust }
  | { kind: "login"; adjust: Adjust }
  /** Tries or renews a stored login. With a `seat`, it does so by a review's route. */
  | { kind: "account check"; adjust: Adjust; seat?: Seat | undefined };

const PERMISSIONS = [
  "approval prompts",
  "carried files",
  /** The graph, memory and omh's other features, but for the rule that explains the gateway. */
  "features",
  /** All of `[harness.*]`, and not only the choice of a model. */
  "harness settings",
  "history",
  /** A model server that takes no key, such as one on the user's machine. */
  "keyless model server",
  /** The hosts of `allow_hosts`, and an open network. */
  "listed hosts",
  /** A login's own tokens, where the user has chosen to have them in the sandbox. */
  "login inside",
  "MCP servers",
  "ports",
  /** The values of `[env]` that are not committed, or that come from the host. */
  "private variables",
  /** The repository's hooks, and those that omh ships. */
  "project's entries",
  "registry tokens",
  /** The package cache that a checkout's sessions share. */
  "shared cache",
  "stored logins",
  /** Writing to the session's worktree and repository, and to any folder that outlasts it. */
  "writing",
  /** The rules, skills, commands, subagents and hooks in omh's home. */
  "user's entries",
  /** The user's name and address, and the branches and tags that the remote lacks. */
  "user's identity",
] as const;

export type Permission = (typeof PERMISSIONS)[number];

const allBut = (...withheld: Permission[]) => PERMISSIONS.filter((name) => !withheld.includes(name));

// A sandbox that runs other people's code, or that handles a login, has only what is named. So a new permission
// is withheld from it until somebody adds it here.
const FORK_REVIEW: Permission[] = ["history", "project's entries", "stored logins"];
const REVIEW: Permission[] = [
  ...FORK_REVIEW,
  "keyless model server",
  "registry tokens",
  "user's entries",
  "user's identity",
];
const LOGIN: Permission[] = [
  "harness settings",
  "listed hosts",
  "MCP servers",
  "private variables",
  "writing",
];
const ACCOUNT_CHECK: Permission[] = [...LOGIN, "keyless model server", "login inside", "stored logins"];

interface Rules {
  may: readonly Permission[];
  /** A person is waiting, so a long history is packed in the background. */
  isAttended?: true;
  /** The session is new, skips the project's setup, and is discarded when the sandbox is closed. */
  isThrowaway?: true;
}

const RULES: Record<Purpose["kind"], Rules> = {
  interactive: { may: PERMISSIONS, isAttended: true },
  command: { may: PERMISSIONS, isAttended: true },
  demo: { may: PERMISSIONS, isAttended: true },
  job: { may: allBut("approval prompts") },
  review: { may: REVIEW },
  prefetch: { may: REVIEW.filter((name) => name !== "history"), isThrowaway: true },
  trial: { may: allBut("history"), isThrowaway: true },
  inspection: { may: allBut("history"), isThrowaway: true },
  login: { may: LOGIN, isThrowaway: true },
  "account check": { may: ACCOUNT_CHECK, isThrowaway: true },
};

export const seatOf = (purpose: Purpose): Seat | undefined => ("seat" in purpose ? purpose.seat : undefined);

export const standInOf = (purpose: Purpose): StandIn | undefined =>
  "standIn" in purpose ? purpose.standIn : undefined;

export const isAttended = ({ kind }: Purpose): boolean => RULES[kind].isAttended === true;

export const isThrowaway = ({ kind }: Purpose): boolean => RULES[kind].isThrowaway === true;

/** Whatever its purpose, a seat has no more than a review does. */
export function may(purpose: Purpose, permission: Permission): boolean {
  const seat = seatOf(purpose);
  if (seat && !(seat.fork ? FORK_REVIEW : REVIEW).includes(permission)) return false;
  return RULES[purpose.kind].may.includes(permission);
}
