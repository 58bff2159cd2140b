import { randomUUID } from "node:crypto";
import { ignored } from "../core/debug.ts";
import { removeContainer } from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { sessionLabels } from "../engine/labels.ts";
import { call, containerGuest } from "../sandbox/call.ts";
import type { PlanInput } from "../sandbox/plan/input.ts";
import { startGraphContainer } from "./container.ts";
import type { Question } from "./guest/question.ts";
import { GUEST_GRAPH, indexOf } from "./plan/places.ts";

const MAX_ANSWER_LETTERS = 8 << 20;

export interface Reader {
  /** The answer as JSON. It is made from what an agent wrote, so the host passes it on unread. */
  ask(question: Question): Promise<string>;
  /** Resolves when the reader has gone, as it does with its session. */
  gone: Promise<void>;
  close(): Promise<void>;
}

/** An agent writes the database, so it is opened in a container that mounts nothing else of the session's. */
export async function startReader(engine: Engine, input: PlanInput): Promise<Reader> {
  const { session } = input;
  const name = `${session.container}-graph-${randomUUID().slice(0, 8)}`;
  await startGraphContainer(engine, input, {
    name,
    labels: sessionLabels(session),
    command: ["sleep", "infinity"],
    mounts: [{ kind: "bind", source: indexOf(session), target: GUEST_GRAPH.own, readOnly: true }],
  });
  const exec = await call(containerGuest(engine, name), "viewGraph", {});
  const waiting: ((answer: string) => void)[] = [];
  let unfinished = "";
  exec.stderr.resume();
  exec.stdout.setEncoding("utf8").on("data", (text: string) => {
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) waiting.shift()?.(line);
    if (unfinished.length > MAX_ANSWER_LETTERS) exec.close();
  });
  return {
    ask: (question) =>
      new Promise((resolve) => {
        waiting.push(resolve);
        exec.stdin.write(`${JSON.stringify(question)}\n`);
      }),
    gone: new Promise((resolve) => exec.stdout.on("close", resolve)),
    // The container may be removing itself already.
    close: () => removeContainer(engine, name).catch(ignored).finally(exec.close),
  };
}
