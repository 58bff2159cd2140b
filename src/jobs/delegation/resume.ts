import { OmhError, UsageError } from "../../core/errors.ts";
import { checkoutSecrets } from "../../session/secrets.ts";
import { cancelJob, requeue } from "../control.ts";
import { detailsOf, IN_FLIGHT } from "../model/job.ts";
import { clipped } from "../redact.ts";
import type { Store } from "../store/database.ts";
import { recordEvent } from "../store/events.ts";
import { requireJob, updateJob } from "../store/jobs.ts";
import type { Job } from "../types.ts";
import { advance } from "./advance.ts";
import { continueFrom } from "./continuation.ts";
import { delegatedOf, lastOf } from "./delegated.ts";
import { pausedIn } from "./limits.ts";
import { reopenCoordinator } from "./pause.ts";

const VERBS = { failure: ["retry", "continue", "abort"], questions: ["answer"] };
const LONGEST_GUIDANCE = 8000;

/** Stops what is running in a tree, and gives its coordinator one last turn. */
export function windUpTree(store: Store, root: string, reason: string): void {
  store.transaction(() => {
    const job = updateJob(store, root, { wind_up: reason });
    recordEvent(store, job, "tree_wound_up", reason);
    advance(store, lastOf(store, job).id);
  });
}

export function killTree(store: Store, id: string): Job {
  return store.transaction(() => {
    const root = requireJob(store, id);
    if (root.root_job_id !== root.id)
      throw new OmhError("wrong_state", `${root.id} is not the root of its tree`, {
        remedy: `omh job kill ${root.root_job_id}`,
      });
    const last = lastOf(store, root);
    const isCoordinating = "awaiting" in last.phase;
    if (!isCoordinating && !IN_FLIGHT.includes(last.state))
      throw new OmhError("wrong_state", `nothing is left to run in ${root.id}'s tree`, {
        remedy: `omh job show ${last.id}`,
      });
    if (last.id === root.id && !isCoordinating) return cancelJob(store, root.id);
    windUpTree(store, root.id, "a person killed the tree");
    return requireJob(store, root.id);
  });
}

/** One `<id>: text` for each question. A line that starts with no question's id belongs to the answer above. */
function answersIn({ id: job, result }: Job, text: string): string {
  const questions = result?.human_questions ?? [];
  const answers = new Map<string, string>();
  let current: string | undefined;
  for (const line of text.split(/\r?\n/)) {
    const [, name, rest = ""] = /^\s*([\w.-]+)\s*:(.*)$/.exec(line) ?? [];
    const asked =
      questions.find(({ id }) => id === name) ??
      questions.find(({ id }) => id.toLowerCase() === name?.toLowerCase());
    current = asked?.id ?? current;
    if (current) answers.set(current, asked ? rest : `${answers.get(current)}\n${line}`);
  }
  const missing = questions.filter(({ id }) => !answers.get(id)?.trim()).map(({ id }) => id);
  if (missing.length > 0)
    throw new UsageError(
      `${job} still needs an answer to ${missing.join(", ")}`,
      `Give one line for each question: ${questions.map(({ id }) => `"${id}: ..."`).join(" ")}`,
    );
  return questions
    .map(({ id, prompt }) => `${id} (${clipped(prompt, 300)}): ${answers.get(id)?.trim()}`)
    .join("\n");
}

/** Ends the pause of a coordinator. Returns it as it is afterwards. */
export function resumeJob(store: Store, id: string, word: string, typed = ""): Job {
  return store.transaction(() => {
    const job = requireJob(store, id);
    const text = checkoutSecrets(job.repo).withMarks(typed);
    const { pause, fault } = detailsOf(job);
    const verb = word.toLowerCase();
    if (!pause) {
      const [paused] = pausedIn(store, job);
      throw new OmhError("wrong_state", `${job.id} is not waiting for a person`, {
        remedy: paused
          ? `Its tree is paused at ${paused.id}: ${detailsOf(paused).fault?.remedy}`
          : `See where it is: omh job show ${job.id}`,
      });
    }
    if (!VERBS[pause.kind].includes(verb)) {
      const waitsOn = pause.kind === "failure" ? "a failure" : "questions";
      throw new UsageError(
        `${job.id} is paused on ${waitsOn}, so it takes ${VERBS[pause.kind].join(", ")}, not ${word}`,
        fault?.remedy ?? "",
      );
    }
    if (Buffer.byteLength(text) > LONGEST_GUIDANCE)
      throw new UsageError(`the text is over ${LONGEST_GUIDANCE} bytes`, "Shorten it.");
    const answers = verb === "answer" && answersIn(job, text);
    const resumed = reopenCoordinator(store, job, `a person said ${verb}`);
    if (verb === "continue")
      for (const delegated of pause.legs) updateJob(store, delegated, { excused: true });
    if (text && verb === "continue") updateJob(store, job.id, { guidance: text });
    if (verb === "retry")
      for (const delegated of pause.legs)
        requeue(store, delegatedOf(store, delegated).last, text || undefined);
    if (verb === "abort")
      windUpTree(store, job.root_job_id, `a person aborted the tree${text && ` (${text})`}`);
    if (answers)
      continueFrom(
        store,
        resumed,
        `A person answered your questions. Send any delegations again.\n${answers}`,
      );
    advance(store, job.id);
    return requireJob(store, job.id);
  });
}
