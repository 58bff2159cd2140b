import { isoNow } from "../../core/context.ts";
import { writeAtomic } from "../../core/files.ts";
import type { Repo, Session } from "../../core/session.ts";
import { EVIDENCE, evidenceOf } from "../../sandbox/plan/seat.ts";
import { detailsOf } from "../model/job.ts";
import type { Store } from "../store/database.ts";
import { selectJobs } from "../store/jobs.ts";

/** All that a seat learns of an earlier review. Prompts, locks and other repositories have no field here. */
export interface PriorVerdict {
  job: string;
  agent: string;
  decision: string;
  summary: string;
  findings: unknown[];
  pr?: number | undefined;
  head?: string | undefined;
  at: string;
}

const MOST_VERDICTS = 200;

/** The newest first, and one more than a seat is shown if there are that many. */
export function verdictsIn(store: Store, repo: Repo): PriorVerdict[] {
  const sql = `SELECT data FROM jobs WHERE repo = ? AND state = 'succeeded' AND data ->> '$.action' = 'review'
    ORDER BY number DESC LIMIT ?`;
  return selectJobs(store, sql, repo.key, MOST_VERDICTS + 1).flatMap((job) => {
    const { id, agent, result, pull, head } = job;
    const at = new Date(detailsOf(job).finished_at ?? job.updated_at).toISOString();
    return result ? { ...result, job: id, agent, pr: pull?.number, head, at } : [];
  });
}

export function writeVerdicts(session: Session, scope: string, verdicts: PriorVerdict[]): void {
  const list = {
    as_of: isoNow(),
    scope,
    truncated: verdicts.length > MOST_VERDICTS,
    verdicts: verdicts
      .slice(0, MOST_VERDICTS)
      .map(({ job, agent, decision, summary, findings, pr, head, at }) => ({
        ...{ job, agent, decision, summary, findings, pr, head, at },
      })),
  };
  writeAtomic(evidenceOf(session, EVIDENCE.verdicts), `${JSON.stringify(list, null, 2)}\n`, 0o644);
}
