import type { User } from "../core/sandbox.ts";
import type { Session } from "../core/session.ts";
import type { EngineFacts } from "../engine/engine.ts";
import type { Credential } from "../harness/accounts/credential.ts";
import type { Adapter } from "../harness/adapter.ts";
import type { Profile } from "../profile/types.ts";
import type { Toolchain } from "../toolchain/toolchain.ts";
import type { NetworkInput } from "./network.ts";
import type { Seat } from "./seat.ts";

/** Everything that a plan depends on, already read from the disk and the environment. */
export interface PlanInput {
  session: Session;
  profile: Profile;
  /** Undefined for a sandbox that has only a shell. */
  adapter: Adapter | undefined;
  credential: Credential;
  /** Set when the harness is to talk to the scripted model, not to its provider. */
  standIn: { url: string } | undefined;
  /** Set for a read-only seat, whose profile, credential and network are already narrowed. */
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
