import { join, resolve } from "node:path";
import { context, userHome } from "../core/context.ts";

/** Everything in omh's home. No other file spells these names. */
export const LAYOUT = {
  // The user's profile.
  settings: "settings.toml",
  servers: "mcp.json",
  prices: "prices.toml",
  rules: "rules",
  skills: "skills",
  commands: "commands",
  subagents: "subagents",
  hooks: "hooks",
  guardFiles: "guard-files",
  adapters: "adapters",
  stacks: "stacks",
  editors: "editors",
  base: "base",
  templates: "templates",
  accounts: "creds",
  serviceSecrets: "daemon.env",

  // A folder for each checkout, which has entries for each session.
  records: "sessions",
  worktrees: "worktrees",
  sandboxRepos: "shadow",
  run: "run",

  // A folder or a JSON file for each checkout.
  checkouts: "checkouts",
  gateways: "gateway",
  graphs: "graphs",
  history: "history",
  prefetched: "seats",
  keys: "keys",
  notes: "notes",
  secrets: "secrets",
  trust: "trust",
  initialised: "init",

  jobDatabase: "jobs/jobs.db",
  jobBell: "jobs/bell",
  jobOutput: "jobs/output",
  conversations: "jobs/conversations",
  daemonLog: "jobs/daemon.log",
  serviceRecord: "jobs/service.json",
  launchdLog: "jobs/launchd.log",
  plugins: "plugins",
  pods: "kubernetes/pods",
  sentToPods: "kubernetes/sent",
  pushedImages: "kubernetes/pushed",
  installationId: "kubernetes/installation",
  keptEdits: "kept",

  // What omh can make or find out again.
  guestPrograms: "guest",
  loginRepository: "login",
  bytecode: "cache/bytecode",
  keychain: "cache/keychain.pem",
  keychainAskedAt: "cache/keychain-tried",
  engine: "engine.json",
  npmDefaults: "npm.json",
  costs: "costs.json",
  installed: "installed.json",
  importOffer: "import.json",
  reapedAt: "reaped-at",
  locks: "locks",
  logs: "logs",
  temporary: "tmp",
  trash: "trash",
} as const;

export type Place = keyof typeof LAYOUT;

export const SESSION_PLACES = ["records", "worktrees", "sandboxRepos", "run"] as const satisfies Place[];

/** Each has an entry `<key>` or `<key>.json` for a checkout. */
export const CHECKOUT_PLACES: readonly Place[] = [
  ...SESSION_PLACES,
  "checkouts",
  "gateways",
  "graphs",
  "history",
  "prefetched",
  "keys",
  "notes",
  "secrets",
  "trust",
  "initialised",
];

/** The home itself. For anything in it, use `inHome`. */
export const omhHome = (): string => resolve(context().env.OMH_HOME || join(userHome(), ".omh"));

/** A path that the user gave, or that a store holds, relative to the home. */
export const resolveInHome = (path: string): string => resolve(omhHome(), path);

/** The path of a place, or of something below it: `inHome.logs("debug.log")`. */
export const inHome = Object.fromEntries(
  Object.entries(LAYOUT).map(([place, path]) => [
    place,
    (...below: string[]) => join(omhHome(), path, ...below),
  ]),
) as Record<Place, (...below: string[]) => string>;
