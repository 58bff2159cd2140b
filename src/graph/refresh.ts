import { ignored } from "../core/debug.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

const AFTER_MS = 60_000;

/**
 * Has trunk indexed for the next session, a minute into `work` and again when it ends. Nothing is said of a
 * failure, which only means that the next session indexes from nothing.
 */
export async function indexingBase<T>({ engine, input }: Sandbox, work: Promise<T>): Promise<T> {
  if (!input.adapter) return work;
  const index = () =>
    import("./base-index.ts").then(({ indexBase }) => indexBase(engine, input)).catch(ignored);
  const timer = setTimeout(index, AFTER_MS);
  const result = await work.finally(() => clearTimeout(timer));
  await index();
  return result;
}
