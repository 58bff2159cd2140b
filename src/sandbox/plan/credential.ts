import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";

export function credentialPart({ credential }: PlanInput): PlanPart {
  const { env, baseUrls, account, login, notices } = credential;
  return {
    secretEnv: { ...env, ...baseUrls },
    stamp: account ? { account } : {},
    grants: login?.kept.inside ? ["its login's tokens"] : [],
    notices,
  };
}
