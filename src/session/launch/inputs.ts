import {
  type Credential,
  chooseCredential,
  NO_CREDENTIAL,
  usualBaseUrls,
} from "../../accounts/credential.ts";
import { isSubscription } from "../../accounts/keys.ts";
import { context } from "../../core/context.ts";
import type { Reporter } from "../../core/reporter.ts";
import { type Repo, type Session, SHELL } from "../../core/session.ts";
import { readGrant } from "../../gateway/grants.ts";
import { networkInputs, readNetwork } from "../../gateway/reach.ts";
import { baseUrlsIn } from "../../gateway/trusted-urls.ts";
import type { Adapter } from "../../harness/adapter.ts";
import type { TrustInput } from "../../profile/accepted.ts";
import { loadProfile } from "../../profile/profile.ts";
import { requireTrust } from "../../profile/trust.ts";
import type { Profile } from "../../profile/types.ts";
import type { Backend } from "../../sandbox/backend.ts";
import { dockerBackend } from "../../sandbox/docker/backend.ts";
import { may, type Purpose, seatOf, standInOf } from "../../sandbox/plan/purpose.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { detectToolchain, toolchainInputs, withStackHooks } from "../../toolchain/toolchain.ts";
import { engineFor } from "../state.ts";
import { narrowCredential, narrowNetwork, narrowProfile } from "./narrow.ts";
import type { LaunchRequest } from "./request.ts";

/** The files outside .omh/ that a repository commits and that could widen its sandboxes. */
export function committedInputs(repo: Repo): TrustInput[] {
  return [...toolchainInputs(repo), ...networkInputs(repo)];
}

export async function trustedProfile(repo: Repo, reporter: Reporter, dryRun = false): Promise<Profile> {
  await requireTrust(repo, () => committedInputs(repo), reporter, { dryRun });
  return loadProfile(repo);
}

export async function backendFor({ repo, backend, head }: LaunchRequest): Promise<Backend> {
  return backend ?? dockerBackend(await engineFor(repo), head);
}

interface Wanted {
  purpose: Purpose;
  profile: Profile;
  adapter?: Adapter | undefined;
  /** With none, the adapter's harness is not about to start, and so needs no login. */
  harness?: string;
  account?: string | undefined;
}

/** Whether the session is running on a key from the environment of whoever launched it. */
function runsOnEnvironment(session: Session, { name }: Adapter): boolean {
  const grant = readGrant(session);
  return grant?.harness === name && !grant.account && grant.routes.some(({ kind }) => kind === "provider");
}

function credentialFor(backend: Backend, session: Session, wanted: Wanted): Credential {
  const { purpose, profile, adapter, harness = SHELL } = wanted;
  if (!adapter || standInOf(purpose)) return NO_CREDENTIAL;
  const { settings } = profile;
  const named = baseUrlsIn(session.repo, adapter, settings.env);
  if (purpose.kind === "login")
    return { ...NO_CREDENTIAL, isLoggingIn: true, baseUrls: usualBaseUrls(adapter, named) };
  const required = harness !== SHELL;
  const hasSubscriptionInside = Object.entries(settings.env).some(
    ([variable, value]) =>
      adapter.providers.some(({ keys }) => keys.includes(variable)) && isSubscription({ variable, value }),
  );
  const remotePlace = backend.isRemote ? "pod" : undefined;
  const credential = chooseCredential(adapter, {
    ...{ account: wanted.account ?? settings.account, required, named, hasSubscriptionInside },
    place: may(purpose, "login inside") ? remotePlace : "seat",
    keepsEnvironment: !required && !wanted.account && runsOnEnvironment(session, adapter),
  });
  return narrowCredential(credential, adapter, required, purpose);
}

/** Reads all that a plan needs, and makes it. The session need not exist, and nothing is written. */
export function plannedSandbox(backend: Backend, session: Session, wanted: Wanted): Sandbox {
  const { purpose, adapter } = wanted;
  const whole = ("adjust" in purpose && purpose.adjust?.(wanted.profile)) || wanted.profile;
  const profile = narrowProfile(session.repo, whole, purpose);
  const toolchain = detectToolchain(session.repo, profile.settings);
  const read = {
    session,
    purpose,
    adapter,
    toolchain,
    standIn: standInOf(purpose),
    seat: seatOf(purpose),
    profile: withStackHooks(profile, may(purpose, "writing") ? toolchain : { ...toolchain, formatHooks: [] }),
    credential: credentialFor(backend, session, { ...wanted, profile: whole }),
    user: backend.user,
    machine: backend.engine.facts,
    guestDirectory: backend.guestDirectory(),
    hostEnv: context().env,
  };
  // The gateway still needs the addresses in the `[env]` that the sandbox itself is not given.
  const network = narrowNetwork(readNetwork(read, whole.settings.env), purpose);
  return new Sandbox(backend, { ...read, network });
}
