import type { Credential } from "../../accounts/credential.ts";
import type { User } from "../../core/sandbox.ts";
import type { Session } from "../../core/session.ts";
import type { EngineFacts } from "../../engine/engine.ts";
import type { Grant } from "../../gateway/guest/grant.ts";
import type { Adapter } from "../../harness/adapter.ts";
import type { Profile } from "../../profile/types.ts";
import type { Toolchain } from "../../toolchain/toolchain.ts";
import type { Purpose, Seat } from "./purpose.ts";

/** Everything that a plan depends on, already read from the disk and the environment. */
export interface PlanInput {
  session: Session;
  purpose: Purpose;
  /** The profile, the credential and the network have lost what the purpose may not have. */
  profile: Profile;
  /** Undefined for a sandbox that has only a shell. */
  adapter: Adapter | undefined;
  credential: Credential;
  /** Set when the harness is to talk to the scripted model, not to its provider. */
  standIn: { url: string } | undefined;
  /** Set for a read-only seat. */
  seat?: Seat | undefined;
  toolchain: Toolchain;
  network: NetworkInput;
  /** Who the agent is inside the container. */
  user: User;
  machine: EngineFacts;
  /** This build's copy of the programs that run inside, on the host. */
  guestDirectory: string;
  /** The environment that omh was started with. */
  hostEnv: Readonly<Record<string, string | undefined>>;
}

/** What a session may reach, and how its programs are told so. */
export interface NetworkInput {
  /** It holds keys, so nothing of it is ever printed or stamped. */
  grant: Omit<Grant, "socket">;
  /** The user's registries, as variables and files that package managers read. They hold no token. */
  env: Record<string, string>;
  files: Record<string, string>;
  caFiles: string[];
  readAt: number;
}
