import { randomBytes } from "node:crypto";
import { dateNow } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { isOmhError } from "../../core/errors.ts";
import { type Reporter, silentReporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { readUntrusted } from "../../core/untrusted.ts";
import { attempt, type Check, fail, pass, skip } from "../../doctor/check.ts";
import { runInSandbox } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { withSandbox } from "../../session/launch/launch.ts";
import { podBackend } from "./backend.ts";
import { readPod, recordedPods } from "./records.ts";
import { bringHome, removePod } from "./remove.ts";

const PREFIX = "doctor-";
const PATIENCE_MS = 5 * 60_000;
/** It gives the harness's image and no credential. The harness is never asked to do any work. */
const NO_MODEL = { url: "http://127.0.0.1:9" };
const TRIAL = `echo "$1" >"$1" && id -u && test ! -e /var/run/secrets/kubernetes.io/serviceaccount/token`;

async function examine(sandbox: Sandbox, id: string): Promise<Check[]> {
  const { session, input } = sandbox;
  const { code, stdout, stderr } = await runInSandbox(sandbox, ["sh", "-c", TRIAL, "trial", id]);
  const { context, namespace } = readPod(id)?.place ?? {};
  await bringHome(id, silentReporter);
  const cameBack = `${readUntrusted(session.worktree, id)}` === `${id}\n`;
  return [
    code === 0
      ? pass(
          "cluster-pod",
          `ran in ${namespace} on ${context}, as uid ${stdout.trim()} with no service-account token`,
        )
      : fail(
          "cluster-pod",
          `a pod could not write its files, or was given a service-account token\n${stderr}`.trim(),
        ),
    cameBack
      ? pass("cluster-files", "the checkout went in, and a change came back")
      : fail("cluster-files", "a file that was written in the pod did not come back"),
    input.profile.settings.network === "open"
      ? skip("cluster-policy", 'network = "open" asks for none')
      : pass("cluster-policy", "the pod reached its gateway, and not a port that the policy closes"),
  ];
}

/** A doctor that was interrupted has left its pod. */
async function removeAbandoned(): Promise<void> {
  for (const id of recordedPods().filter((each) => each.startsWith(PREFIX))) {
    if (dateNow() - Date.parse(readPod(id)?.createdAt ?? "") > 2 * PATIENCE_MS)
      await removePod(id, silentReporter).catch(ignored);
  }
}

/** Takes a throwaway session through all that a job's pod goes through. */
export async function clusterChecks(repo: Repo, harness: string, reporter: Reporter): Promise<Check[]> {
  await removeAbandoned();
  const id = `${PREFIX}${randomBytes(4).toString("hex")}`;
  const done = new AbortController();
  let waitingFor = "";
  const noting: Reporter = {
    ...reporter,
    progress(title, work) {
      waitingFor = title;
      return reporter.progress(title, work);
    },
  };
  const patience = AbortSignal.timeout(PATIENCE_MS);
  const backend = await podBackend(repo, {
    id,
    reporter: noting,
    signal: AbortSignal.any([done.signal, patience]),
  });
  const trial = async (sandbox: Sandbox) => {
    try {
      return await examine(sandbox, id);
    } catch (error) {
      if (isOmhError(error) || !patience.aborted) throw error;
      return [fail("cluster-pod", `no pod had started after 5 minutes\n${waitingFor}`.trim())];
    } finally {
      done.abort();
      await removePod(id, reporter);
    }
  };
  return attempt("cluster-pod", () =>
    withSandbox(
      { repo, harness, purpose: { kind: "trial", standIn: NO_MODEL }, backend },
      reporter,
      ({ sandbox }) => trial(sandbox),
    ),
  );
}
