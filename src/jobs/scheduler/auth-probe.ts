import type { ProbeResult } from "../../accounts/login/probe.ts";
import { silentReporter } from "../../core/reporter.ts";
import { reasonOf } from "../../engine/errors.ts";
import { loadAdapter } from "../../harness/adapter.ts";
import { loadSettings } from "../../profile/profile.ts";
import { AUTH_WAIT_MS } from "../faults.ts";
import { steadyNow } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { applyToJob, listJobs, requireJob } from "../store/jobs.ts";
import type { Job } from "../types.ts";

async function liveProbe({ runtime, repo }: Job): Promise<ProbeResult> {
  const { probeAccount } = await import("../../accounts/login/probe.ts");
  return probeAccount(loadAdapter(runtime), loadSettings(repo).account, repo, silentReporter);
}

/** Tries the credential of each job whose wait for it is over. One that still fails costs the job no attempt. */
export async function probeCredentials(
  store: Store,
  isSelected: (job: Job) => boolean,
  probe = liveProbe,
): Promise<void> {
  const isDue = ({ phase, blocker_class }: Job) =>
    phase.name === "deferred" && blocker_class === "runtime_auth" && phase.next_retry_at <= steadyNow(store);
  const verdicts = new Map<string, ProbeResult>();
  for (const job of listJobs(store, { states: ["queued"] })
    .filter(isDue)
    .filter(isSelected)) {
    const key = `${job.runtime} ${job.repo.key}`;
    const verdict =
      verdicts.get(key) ??
      (await probe(job).catch((error): ProbeResult => ({ status: "unknown", detail: reasonOf(error) })));
    verdicts.set(key, verdict);
    const { status, detail } = verdict;
    store.transaction(() => {
      if (!isDue(requireJob(store, job.id))) return;
      applyToJob(
        store,
        job.id,
        status === "works"
          ? { type: "probe_passed", detail }
          : { type: "probe_failed", detail, waitMs: AUTH_WAIT_MS },
      );
    });
  }
}
