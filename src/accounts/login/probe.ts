import { ignored } from "../../core/debug.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { lastLines } from "../../core/text.ts";
import { finish } from "../../engine/exec.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { argsFor } from "../../harness/command.ts";
import type { Seat } from "../../sandbox/plan/purpose.ts";
import { programFor, startProgram } from "../../sandbox/run.ts";
import { keysOf } from "../credential.ts";
import { loginOutside, wantsInside } from "../held.ts";
import { readAccount } from "../store.ts";
import { withBareSandbox } from "./scratch.ts";

export interface ProbeResult {
  status: "works" | "fails" | "unknown";
  detail: string;
}

/** The answer is not in the question, which some harnesses echo. */
const [QUESTION, ANSWER] = ["Write sea and horse as one word, in capitals. Use no tool.", "SEAHORSE"];
const PATIENCE_SECONDS = 60;
/** A harness would go on trying a refused key for minutes. */
const REFUSAL = /"error_status":401|\b401 Unauthorized/;
const TIMED_OUT = [124, 137];

const lastWords = (output: string) =>
  [...output.matchAll(/"(?:result|message|error)":"([^"]+)/g)].at(-1)?.[1];

/** Has the real harness ask its model one short question, by the same route as a session. */
export function probeAccount(
  adapter: Adapter,
  account: string | undefined,
  repo: Repo | undefined,
  reporter: Reporter,
  seat?: Seat,
): Promise<ProbeResult> {
  const purpose = { kind: "account check", seat } as const;
  return withBareSandbox({ repo, harness: adapter.name, account, purpose }, reporter, async (sandbox) => {
    const args = argsFor(adapter, "headless", { prompt: QUESTION });
    const { command } = programFor(sandbox, adapter.name, args);
    const running = await startProgram(sandbox, {
      command: ["timeout", "-k", "2", `${PATIENCE_SECONDS}`, ...command],
    });
    let stopping: Promise<void> | undefined;
    const onOutput = (text: string) => {
      if (REFUSAL.test(text)) stopping ??= running.kill("SIGTERM").catch(ignored);
    };
    const { code, stdout, stderr } = await finish(running, { onOutput });
    await stopping;
    if (code === 0 && stdout.includes(ANSWER)) return { status: "works", detail: "the model answered" };
    if (stopping)
      return { status: "fails", detail: "the provider refused it. Log in again, or store another key" };
    const said = keysOf(sandbox.input.credential).reduce(
      (text, { value }) => text.replaceAll(value, "(the key)"),
      lastWords(stdout) ?? lastLines(stderr.trim() || stdout, 1),
    );
    const late = TIMED_OUT.includes(code) ? `no answer in ${PATIENCE_SECONDS} s: ` : "";
    return { status: late || code === 0 ? "unknown" : "fails", detail: `${late}${said.slice(0, 300)}` };
  });
}

/** The same, and then by a seat's route if that is another, as it is for a login that is inside. */
export async function probeEveryRoute(
  adapter: Adapter,
  account: string | undefined,
  repo: Repo | undefined,
  reporter: Reporter,
): Promise<ProbeResult> {
  const verdict = await probeAccount(adapter, account, repo, reporter);
  const stored = account === undefined ? undefined : readAccount(adapter.name, account);
  const hasOtherRoute =
    stored?.files &&
    wantsInside(adapter, stored) &&
    loginOutside(adapter, account ?? "", stored).routes.length > 0;
  if (verdict.status !== "works" || !hasOtherRoute) return verdict;
  const { status, detail } = await probeAccount(adapter, account, repo, reporter, { fork: false });
  return { status, detail: status === "works" ? `${detail}, in a seat too` : `in a seat: ${detail}` };
}
