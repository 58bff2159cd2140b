import { ignored } from "../../core/debug.ts";
import { dial, type Engine } from "../engine.ts";
import { defaultsToBuildKit } from "./layer-build.ts";

/** The first step of each of omh's layers, in images/preamble.Dockerfile. */
const FIRST_STEP = "COPY build-ca.pem /etc/omh/build-ca.pem";

export interface CacheRecord {
  ID: string;
  Parents?: string[];
  /** Docker 28 and earlier send the name with a space in front. */
  " Parents"?: string[];
  Description?: string;
  /** Whether an image has the same files. */
  Shared?: boolean;
}

/** The ids of what omh's builds left in BuildKit's cache and no image has any more. */
export function unusedRecords(records: CacheRecord[]): string[] {
  const byId = new Map(records.map((record) => [record.ID, record]));
  const isOurs = (record: CacheRecord | undefined): boolean =>
    record !== undefined &&
    (Boolean(record.Description?.endsWith(FIRST_STEP)) ||
      (record.Parents ?? record[" Parents"] ?? []).some((id) => isOurs(byId.get(id))));
  return records.filter((record) => !record.Shared && isOurs(record)).map(({ ID }) => ID);
}

async function release(engine: Engine): Promise<void> {
  const request = <T>(method: string, path: string, query: object) =>
    engine.ask("clear its build cache", (client) =>
      dial<T>(client, { method, path, options: { _query: query, _body: {} }, statusCodes: { 200: true } }),
    );
  const usage = await request<{ BuildCache?: CacheRecord[] }>("GET", "/system/df?", { type: "build-cache" });
  const ids = unusedRecords(usage.BuildCache ?? []);
  // The engine takes one id, which it reads as a pattern.
  if (ids.length > 0) await request("POST", "/build/prune?", { filters: { id: [ids.join("|")] } });
}

/** BuildKit keeps the files of a removed image. If this fails, they wait for the engine's own collection. */
export async function releaseBuildCache(engine: Engine): Promise<void> {
  if (defaultsToBuildKit(engine.facts)) await release(engine).catch(ignored);
}
