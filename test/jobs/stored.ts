import type { Store } from "../../src/jobs/store/database.ts";

/** Rewrites what is stored of a job, for what only time or a crash would bring about. Its waits follow its dates. */
export function patchJob(store: Store, id: string, fields: object): void {
  const sql = "UPDATE jobs SET data = json_patch(json_remove(data, '$.steady'), ?) WHERE data ->> '$.id' = ?";
  store.run(sql, JSON.stringify(fields), id);
}

export function patchTask(store: Store, id: string, fields: object): void {
  store.run("UPDATE tasks SET data = json_patch(data, ?) WHERE id = ?", JSON.stringify(fields), id);
}
