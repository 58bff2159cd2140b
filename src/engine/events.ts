import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { ignored } from "../core/debug.ts";
import type { Engine } from "./engine.ts";
import { type Labels, labelFilter } from "./labels.ts";

export interface ContainerEvent {
  container: string;
  /** `exec` is the end of a command that ran in it. */
  kind: "state" | "exec";
}

/** Docker's names, then Podman's. */
const EXEC_ENDS = ["exec_die", "exec_died"];
const STATE_CHANGES = ["start", "die", "destroy", "died", "remove"];

function eventOf(line: string): ContainerEvent | undefined {
  try {
    const { Action, Actor } = JSON.parse(line);
    const container = String(Actor.Attributes.name);
    if (EXEC_ENDS.includes(Action)) return { container, kind: "exec" };
    return STATE_CHANGES.includes(Action) ? { container, kind: "state" } : undefined;
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

/** Resolves once the engine is listening. `ended` resolves when it stops, or `close` is called. */
export async function followEvents(
  engine: Engine,
  labels: Labels,
  onEvent: (event: ContainerEvent) => void,
): Promise<{ ended: Promise<void>; close(): void }> {
  const filters = { type: ["container" as const], ...labelFilter(labels) };
  const stream = (await engine.ask("report its events", (client) =>
    client.getEvents({ filters }),
  )) as Readable;
  const ended = new Promise<void>((resolve) => stream.on("close", resolve).on("error", () => resolve()));
  createInterface({ input: stream })
    .on("error", ignored)
    .on("line", (line) => {
      const event = eventOf(line);
      if (event) onEvent(event);
    });
  return { ended, close: () => void stream.destroy() };
}
