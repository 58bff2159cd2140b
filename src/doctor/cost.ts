import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import { readUntrusted } from "../core/untrusted.ts";
import { estimateTokens, type ModelRequest } from "../guest/model/server.ts";
import type { Adapter } from "../harness/adapter.ts";
import { argsFor } from "../harness/command.ts";
import { fitProfile } from "../harness/fit.ts";
import { prepareHome } from "../harness/home.ts";
import { activityOf } from "../harness/places.ts";
import { renderRules } from "../harness/render/documents.ts";
import { CAPABILITIES, type Capability } from "../profile/capabilities.ts";
import { type EntryCost, recordCosts } from "../profile/costs.ts";
import { loadProfile } from "../profile/profile.ts";
import type { Profile } from "../profile/types.ts";
import type { ServerReport } from "../sandbox/protocol/replies.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { withSandbox } from "../session/launch/launch.ts";
import { type Claim, shareOut } from "./attribution.ts";
import type { Subject } from "./sandbox.ts";
import { forTrial, lastWords, probeServers, requireTrialKeys, runTrial, STAND_IN } from "./trial.ts";

interface Size {
  bytes: number;
  tokens: number;
}

export interface Costs {
  harness: string;
  /** An entry that is part of a feature names it, since it can be left out only with all of that. */
  entries: (EntryCost & { feature?: string })[];
  /** The headings and instructions that the harness puts around the entries. */
  framing: Size;
  /** All that the profile adds. */
  total: Size;
  /** The whole request, with the harness's own prompt and the project's rules. */
  request: Size;
}

const sized = (bytes: number): Size => ({ bytes, tokens: estimateTokens(bytes) });
const NOTHING = { rules: [], skills: [], mcp: [], commands: [], subagents: [], hooks: [] };

async function firstRequest(sandbox: Sandbox, adapter: Adapter): Promise<ModelRequest> {
  const trial = await runTrial(sandbox, adapter, argsFor(adapter, "headless", { prompt: "Go." }), []);
  const request = trial.requests.find(({ tools }) => tools.length > 0);
  if (request) return request;
  throw new OmhError("program_failed", `${adapter.name} never called the model`, {
    evidence: `It ${lastWords(trial)}`,
    remedy: `See what else fails: omh doctor ${adapter.name}`,
  });
}

/** The entries that can add to a request. Of hooks, only those that inject at the start do. */
function entriesOf(profile: Profile): Claim[] {
  const hooks = profile.hooks.filter(({ on, action }) => on === "session-start" && action.kind === "inject");
  return CAPABILITIES.flatMap((capability) =>
    ({ ...profile, hooks })[capability].map(({ name }) => ({ capability, name })),
  );
}

function claimsOf({ session }: Sandbox, profile: Profile, servers: ServerReport[]): Claim[] {
  const texts: Partial<Record<Capability, (name: string) => string | undefined>> = {
    rules: (name) => renderRules(profile.rules.filter((rule) => rule.name === name)),
    mcp: (name) => servers.find((server) => server.name === name)?.instructions,
    hooks: (name) => readUntrusted(activityOf(session), `output.${name}`)?.toString(),
  };
  return entriesOf(profile).map((entry) => ({ ...entry, text: texts[entry.capability]?.(entry.name) }));
}

async function measure(sandbox: Sandbox, adapter: Adapter): Promise<Costs> {
  const { profile } = fitProfile(adapter, sandbox.input.profile);
  const servers = await probeServers(sandbox, profile.mcp);
  const full = await firstRequest(sandbox, adapter);
  const claims = claimsOf(sandbox, profile, servers);
  await prepareHome(
    sandbox.session,
    adapter,
    { ...profile, ...NOTHING },
    { keys: {}, hasLoginOutside: false },
    STAND_IN,
  );
  const bare = await firstRequest(sandbox, adapter);

  const shares = shareOut(JSON.parse(full.text), JSON.parse(bare.text), claims);
  const entries = claims.map(({ capability, name }, index) => ({
    capability,
    name,
    feature: /^feature:(.+)/.exec(profile[capability].find((one) => one.name === name)?.origin ?? "")?.[1],
    ...sized(shares[index] ?? 0),
  }));
  const request = Buffer.byteLength(full.text);
  const claimed = entries.reduce((sum, { bytes }) => sum + bytes, 0);
  // An entry can push out text of the harness's own, so the difference alone may be less than its parts.
  const total = Math.max(claimed, request - Buffer.byteLength(bare.text));
  return {
    harness: adapter.name,
    entries: entries.sort((one, other) => other.bytes - one.bytes),
    framing: sized(total - claimed),
    total: sized(total),
    request: sized(request),
  };
}

/** For a dry run, which starts nothing. */
export function entriesToMeasure({ repo, adapter }: Subject): Claim[] {
  requireTrialKeys(adapter);
  return entriesOf(fitProfile(adapter, loadProfile(repo)).profile);
}

/** Captures the harness's first request with the profile and without it, and shares out the difference. */
export async function measureCosts({ repo, adapter }: Subject, reporter: Reporter): Promise<Costs> {
  requireTrialKeys(adapter);
  const purpose = { kind: "trial", standIn: STAND_IN, adjust: forTrial } as const;
  const request = { repo, harness: adapter.name, purpose };
  const costs = await withSandbox(request, reporter, ({ sandbox }) =>
    reporter.progress(`Measuring what ${adapter.name} sends`, () => measure(sandbox, adapter)),
  );
  recordCosts(adapter.name, costs.entries);
  return costs;
}
