import { existsSync } from "node:fs";
import { messageOf } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { adapterNames } from "../harness/names.ts";
import { homeOf } from "../harness/places.ts";
import type { Report, Tokens } from "../harness/report.ts";
import { TranscriptFollower } from "../harness/transcripts.ts";
import { secretsOf } from "../secrets/secrets.ts";
import { costOf } from "./prices.ts";

const LONGEST_MESSAGE = 20_000;

export interface Usage {
  /** In US dollars. Null is unknown. */
  cost: number | null;
  /** By model. */
  tokens: Record<string, Tokens>;
  /** The agent's last words. Carried secrets are masked, control characters are not. */
  message?: string | undefined;
  /** Why the transcripts could not be read or priced. */
  reason?: string;
}

function added(reports: Report[]): Usage["tokens"] {
  const sums = new Map<string, Tokens>();
  for (const [model, tokens] of reports.flatMap((report) => Object.entries(report.tokens))) {
    const sum = sums.get(model) ?? { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    for (const kind of Object.keys(sum) as (keyof Tokens)[]) sum[kind] += tokens[kind];
    sums.set(model, sum);
  }
  return Object.fromEntries(sums);
}

/** Adds up every harness that a session has run. One call must end before the next begins. */
export class UsageMeter {
  private readonly followers = new Map<string, TranscriptFollower>();

  constructor(private readonly session: Session) {}

  async read(): Promise<Usage> {
    try {
      const reports = (await this.reports()).sort((one, other) => one.changedAt - other.changedAt);
      const spent = reports.filter(({ tokens }) => Object.keys(tokens).length > 0);
      const cost = spent.reduce((sum, report) => sum + (costOf(report) ?? Number.NaN), 0);
      const words = reports.map(({ error, message }) => error ?? message).findLast(Boolean);
      return {
        cost: spent.length > 0 && !Number.isNaN(cost) ? cost : null,
        tokens: added(spent),
        message: words && secretsOf(this.session, []).redact(words).slice(0, LONGEST_MESSAGE),
      };
    } catch (error) {
      return { cost: null, tokens: {}, reason: messageOf(error) };
    }
  }

  private reports() {
    const { session, followers } = this;
    for (const name of adapterNames().filter((each) => !followers.has(each)))
      if (existsSync(homeOf(session, name)))
        followers.set(name, new TranscriptFollower(session, loadAdapter(name)));
    return Promise.all([...followers.values()].map((follower) => follower.read()));
  }
}
