import type { Reporter } from "../../core/reporter.ts";
import type { User } from "../../core/sandbox.ts";
import { type Repo, type Session, SHELL } from "../../core/session.ts";
import type { Engine } from "../../engine/engine.ts";
import {
  type Credential,
  chooseCredential,
  NEW_LOGIN,
  NO_CREDENTIAL,
} from "../../harness/accounts/credential.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { networkInputs, readNetwork } from "../../network/gateway.ts";
import type { PlanInput } from "../../plan/input.ts";
import { planSandbox } from "../../plan/plan.ts";
import type { Seat } from "../../plan/seat.ts";
import type { TrustInput } from "../../profile/accepted.ts";
import { loadProfile } from "../../profile/profile.ts";
import { requireTrust } from "../../profile/trust.ts";
import type { Profile } from "../../profile/types.ts";
import { detectToolchain, toolchainInputs, withStackHooks } from "../../toolchain/toolchain.ts";
import type { Remote, Sandbox } from "../sandbox/sandbox.ts";
import { seatCredential, seatNetwork, seatProfile, withOwnVariables } from "./narrow.ts";
import type { LaunchRequest } from "./request.ts";
import { guestDirectory } from "./stage.ts";

/** The files outside .omh/ that a repository commits and that could widen its sandboxes. */
export function committedInputs(repo: Repo): TrustInput[] {
  return [...toolchainInputs(repo), ...networkInputs(repo)];
}

export async function trustedProfile(repo: Repo, reporter: Reporter, dryRun = false): Promise<Profile> {
  await requireTrust(repo, () => committedInputs(repo), reporter, { dryRun });
  return loadProfile(repo);
}

/** Whoever owns the worktree. A rootless engine maps that user to 0. */
export function agentUser({ facts }: Engine): User {
  return facts.rootless ? { uid: 0, gid: 0 } : { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
}

export interface InputRequest {
  profile: Profile;
  adapter: Adapter | undefined;
  account: string | undefined;
  /** Whether the harness itself is about to start, and so needs its login. */
  needsLogin: boolean;
  standIn?: { url: string } | undefined;
  loggingIn?: true | undefined;
  seat?: Seat | undefined;
  remote?: Remote | undefined;
  ownCache?: boolean | undefined;
}

function credentialFor({
  profile,
  adapter,
  account,
  standIn,
  loggingIn,
  needsLogin,
}: InputRequest): Credential {
  if (!adapter || standIn) return NO_CREDENTIAL;
  if (loggingIn) return NEW_LOGIN;
  return chooseCredential(adapter, { account: account ?? profile.settings.account, required: needsLogin });
}

/** Reads all that a plan needs. The session need not exist, and nothing is written. */
export function gatherInput(engine: Engine, session: Session, request: InputRequest): PlanInput {
  const { adapter, standIn, seat, ownCache } = request;
  const profile = seat ? seatProfile(session.repo, request.profile, seat) : request.profile;
  const credential = credentialFor(request);
  const toolchain = detectToolchain(session.repo, profile.settings);
  const input = {
    ...{ session, adapter, standIn, seat, ownCache, toolchain },
    profile: withStackHooks(profile, seat ? { ...toolchain, formatHooks: [] } : toolchain),
    credential: seat ? seatCredential(credential, request, seat) : credential,
    user: request.remote?.user ?? agentUser(engine),
    machine: engine.facts,
    guestDirectory: guestDirectory(),
    hostEnv: seat ? withOwnVariables(request.profile.settings) : process.env,
  };
  const network = readNetwork(input);
  return { ...input, network: seat ? seatNetwork(network, seat) : network };
}

export async function inputRequest(
  request: LaunchRequest,
  adapter: Adapter | undefined,
  reporter: Reporter,
): Promise<InputRequest> {
  const {
    repo,
    account,
    standIn,
    loggingIn,
    seat,
    ownCache,
    remote,
    dryRun,
    adjust = (profile) => profile,
  } = request;
  const profile = adjust(await trustedProfile(repo, reporter, dryRun));
  return {
    profile,
    adapter,
    account,
    standIn,
    loggingIn,
    seat,
    ownCache,
    remote,
    needsLogin: request.harness !== SHELL,
  };
}

export function plannedSandbox(engine: Engine, session: Session, request: InputRequest): Sandbox {
  const input = gatherInput(engine, session, request);
  return { engine, session, input, plan: planSandbox(input), remote: request.remote };
}
