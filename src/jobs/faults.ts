import { dateNow } from "../core/context.ts";
import { ignored } from "../core/debug.ts";
import { type ErrorDetails, isOmhError, messageOf, OmhError } from "../core/errors.ts";
import type { BlockerClass, Ending, Fault } from "./types.ts";

const [SECOND, MINUTE] = [1000, 60_000];
export const AUTH_WAIT_MS = 5 * MINUTE;
const between = (low: number, high: number) => Math.round(low + Math.random() * (high - low));

const USUAL_WAIT: Record<BlockerClass, () => number> = {
  runtime_auth: () => AUTH_WAIT_MS,
  runtime_quota: () => 15 * MINUTE,
  network_outage: () => between(30 * SECOND, 40 * SECOND),
  checkout_contention: () => between(2 * SECOND, 30 * SECOND),
  sandbox_lost: () => 2 * SECOND,
};

/** Thrown anywhere under the worker, it puts the job back in the queue. */
export class Deferral extends OmhError {
  readonly waitMs: number;

  constructor(
    readonly blocker: BlockerClass,
    message: string,
    details: ErrorDetails & { waitMs?: number } = {},
  ) {
    super("job_deferred", message, details);
    this.waitMs = details.waitMs ?? USUAL_WAIT[blocker]();
  }
}

/** Ends the job in `state`, with an event called `code`. Any other `OmhError` blocks it. */
export class JobFault extends OmhError {
  constructor(
    readonly state: "failed" | "blocked",
    override readonly code: string,
    message: string,
    details: ErrorDetails = {},
  ) {
    super("wrong_state", message, details);
  }
}

/** The engine or cluster cannot be asked. The job stays as it is, and the worker asks again. */
export class Unanswered extends OmhError {
  constructor(message: string, details?: ErrorDetails) {
    super("cluster_unreachable", message, details);
  }
}

export function endingOf(error: unknown): Ending {
  const { evidence, remedy } = isOmhError(error)
    ? error
    : { evidence: (error as Error)?.stack, remedy: undefined };
  const fault = (code: string): Fault => ({ code, message: messageOf(error), evidence, remedy });
  if (error instanceof Deferral)
    return { state: "queued", fault: fault(error.blocker), blocker: error.blocker, waitMs: error.waitMs };
  if (error instanceof JobFault) return { state: error.state, fault: fault(error.code) };
  return isOmhError(error)
    ? { state: "blocked", fault: fault("refused") }
    : { state: "failed", fault: fault("internal_error") };
}

const SIGNS: [BlockerClass, RegExp][] = [
  ["network_outage", /socket (connection )?(was )?closed/i],
  [
    "runtime_auth",
    /\b401\b|unauthori[sz]ed|authenticat|invalid.{0,12}(api.key|token)|api.key.{0,12}(not valid|invalid|missing)|not logged in|\/login\b|token.{0,20}(expired|revoked)/i,
  ],
  [
    "runtime_quota",
    /\b429\b|rate.?limit|too many requests|quota|(usage|session|weekly) limit|hit your limit|resource.exhausted|credit balance/i,
  ],
  [
    "network_outage",
    /\b(50[0234]|529)\b|overloaded|ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|socket hang up|fetch failed|connection (error|reset|refused|closed|dropped|lost)|(unable to|cannot) connect|stream disconnected|error sending request|request timed out/i,
  ],
];

const UNIT_MS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: 60 * MINUTE, d: 1440 * MINUTE };
const TERM = /(\d+(?:\.\d+)?) ?(ms|s|m|h|d)[a-z]*/gi;

/** The next time that a clock in `timeZone` shows, as in "resets 3pm (Europe/Paris)". */
function untilClock(words: string, now: number): number | undefined {
  const [, hour, minute = "0", half, timeZone] =
    /(?:resets?|try again)(?: at)? (\d{1,2})(?::(\d\d))? ?([ap])m(?: \(([\w/+-]+)\))?/i.exec(words) ?? [];
  if (!hour) return undefined;
  try {
    const [hours = 0, minutes = 0] = new Date(now)
      .toLocaleTimeString("en-GB", { timeZone })
      .split(":")
      .map(Number);
    const wanted = ((Number(hour) % 12) + (half?.toLowerCase() === "p" ? 12 : 0)) * 60 + Number(minute);
    return ((wanted - hours * 60 - minutes + 1440) % 1440) * MINUTE;
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

/** How long a provider says to wait, kept between five seconds and eight days. */
export function statedReset(words: string, now = dateNow()): number | undefined {
  const span =
    /(?:again|retry|resets?) (?:in|after) ((?:\d+(?:\.\d+)? ?[a-z]+,? ?(?:and )?){1,4})/i.exec(words)?.[1] ??
    "";
  const terms = [...span.matchAll(TERM)].map(
    ([, count, unit = ""]) => Number(count) * (UNIT_MS[unit.toLowerCase()] ?? 0),
  );
  const wait = [
    terms.length > 0 ? terms.reduce((sum, term) => sum + term) : undefined,
    Number(/retry-after\W{1,4}(\d+)/i.exec(words)?.[1]) * SECOND,
    Number(/(?:\||resets?_?at\W{1,4})(\d{10})\b/i.exec(words)?.[1]) * SECOND - now,
    Date.parse(
      /\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)/.exec(
        /(?:reset|again|until).*/is.exec(words)?.[0] ?? "",
      )?.[0] ?? "",
    ) - now,
    untilClock(words, now),
  ].find(Number.isFinite);
  return wait === undefined ? undefined : Math.round(Math.min(Math.max(wait, 5 * SECOND), 8 * 1440 * MINUTE));
}

/** Whether a harness's own account of its failure names something that time or a new login will mend. */
export function deferralFor(runtime: string, words: string): Deferral | undefined {
  const blocker = SIGNS.find(([, sign]) => sign.test(words))?.[0];
  const evidence = words;
  if (blocker === "runtime_auth") {
    return new Deferral(blocker, `${runtime}'s provider refused its credential`, {
      evidence,
      remedy: `Log in again (omh auth ${runtime}) or store a key (omh auth set ${runtime}).`,
    });
  }
  if (blocker === "runtime_quota") {
    const remedy = "Wait for the limit to reset, or raise it with the provider.";
    return new Deferral(blocker, `${runtime}'s provider is limiting its use`, {
      evidence,
      remedy,
      waitMs: statedReset(words),
    });
  }
  const remedy = "Check this machine's network and the provider's status.";
  return blocker && new Deferral(blocker, `${runtime} could not reach its model`, { evidence, remedy });
}

const GIT_OUTAGE =
  /could not resolve|(failed|unable|could ?n.t|could not) (to )?connect|connection (\w+ )?(timed out|refused|reset|closed)|timed out|too slow|network is unreachable|no route to host|(returned error:|HTTP) (408|429|5\d\d)|internal server error|empty reply|recv failure|broken pipe|early EOF|hung up unexpectedly|unexpected disconnect|non-properly terminated/i;
/** Git also reports a broken connection after the server has said no. */
const GIT_REFUSAL = /(returned error:|HTTP) 4(?!08|29)\d\d|permission denied|declined|exceeds/i;

/** Whether git failed to reach a remote for a reason that may pass. It has no exit code for that. */
export function isGitOutage(error: unknown): error is OmhError {
  const words = (isOmhError(error) && error.evidence) || "";
  return GIT_OUTAGE.test(words) && !GIT_REFUSAL.test(words);
}
