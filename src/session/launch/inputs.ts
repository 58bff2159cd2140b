import {
  type Credential,
  chooseCredential,
  NO_CREDENTIAL,
  usualBaseUrls,
} from "../../accounts/credential.ts";
import { isSubscription } from "../../accounts/keys.ts";
import { context } from "../../core/context.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { User } from "../../core/sandbox.ts";
import { type Repo, type Session, SHELL } from "../../core/session.ts";
import type { Engine } from "../../engine/engine.ts";
import { readGrant } from "../../gateway/grants.ts";
import { networkInputs, readNetwork } from "../../gateway/reach.ts";
import { baseUrlsIn } from "../../gateway/trusted-urls.ts";
import type { Adapter } from "../../harness/adapter.ts";
import type { TrustInput } from "../../profile/accepted.ts";
import { loadProfile } from "../../profile/profile.ts";
import { requireTrust } from "../../profile/trust.ts";
import type { Profile } from "../../profile/types.ts";
import { planSandbox } from "../../sandbox/plan/plan.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { detectToolchain, toolchainInputs, withStackHooks } from "../../toolchain/toolchain.ts";
import { seatCredential, seatNetwork, seatProfile } from "./narrow.ts";
import type { LaunchRequest, SandboxOptions } from "./request.ts";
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
function agentUser({ facts }: Engine): User {
  return facts.rootless ? { uid: 0, gid: 0 } : { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
}

export async function profileFor(
  { repo, dryRun, adjust }: LaunchRequest,
  reporter: Reporter,
): Promise<Profile> {
  const profile = await trustedProfile(repo, reporter, dryRun);
  return adjust?.(profile) ?? profile;
}

/** With no `harness`, the adapter's is not about to start, and so needs no login. */
type Wanted = Partial<SandboxOptions> & { profile: Profile; adapter?: Adapter | undefined };

/** Whether the session is running on a key from the environment of whoever launched it. */
function runsOnEnvironment(session: Session, { name }: Adapter): boolean {
  const grant = readGrant(session);
  return grant?.harness === name && !grant.account && grant.routes.some(({ kind }) => kind === "provider");
}

function credentialFor(session: Session, wanted: Wanted): Credential {
  const { profile, adapter, harness = SHELL, standIn, loggingIn, seat } = wanted;
  if (!adapter || standIn) return NO_CREDENTIAL;
  const { settings } = profile;
  const named = baseUrlsIn(session.repo, adapter, settings.env);
  if (loggingIn) return { ...NO_CREDENTIAL, isLoggingIn: true, baseUrls: usualBaseUrls(adapter, named) };
  const required = harness !== SHELL;
  const hasSubscriptionInside = Object.entries(settings.env).some(
    ([variable, value]) =>
      adapter.providers.some(({ keys }) => keys.includes(variable)) && isSubscription({ variable, value }),
  );
  const credential = chooseCredential(adapter, {
    ...{ account: wanted.account ?? settings.account, required, named, hasSubscriptionInside },
    place: seat ? "seat" : wanted.remote && "pod",
    keepsEnvironment: !required && !wanted.account && runsOnEnvironment(session, adapter),
  });
  return seat ? seatCredential(credential, adapter, required, seat) : credential;
}

/** Reads all that a plan needs, and makes it. The session need not exist, and nothing is written. */
export function plannedSandbox(engine: Engine, session: Session, wanted: Wanted): Sandbox {
  const { adapter, standIn, seat, remote } = wanted;
  const profile = seat ? seatProfile(session.repo, wanted.profile, seat) : wanted.profile;
  const toolchain = detectToolchain(session.repo, profile.settings);
  const read = {
    ...{ session, adapter, standIn, seat, toolchain },
    profile: withStackHooks(profile, seat ? { ...toolchain, formatHooks: [] } : toolchain),
    credential: credentialFor(session, wanted),
    user: remote?.user ?? agentUser(engine),
    machine: engine.facts,
    guestDirectory: guestDirectory(),
    hostEnv: context().env,
  };
  // The gateway still needs the addresses in the `[env]` that a seat itself is not given.
  const network = readNetwork(read, wanted.profile.settings.env);
  const input = { ...read, network: seat ? seatNetwork(network, seat) : network };
  return { engine, session, input, plan: planSandbox(input), remote };
}
