import { context } from "../core/context.ts";
import type { Repo, Session } from "../core/session.ts";
import { serverTokens } from "../harness/server-tokens.ts";
import { passedFromHost } from "../profile/host-env.ts";
import { loadProfile } from "../profile/profile.ts";
import { type Secrets, secretsOfRepo } from "../secrets/secrets.ts";

/** What a checkout has ever carried, and what a launch would carry now. `sessions` add their large files. */
export function checkoutSecrets(repo: Repo, sessions: Session[] = []): Secrets {
  const profile = loadProfile(repo);
  const variables = { ...passedFromHost(profile, context().env), ...serverTokens(profile) };
  return secretsOfRepo(repo, sessions, profile.settings, variables);
}
