import { movedCheckouts } from "../../git/moved.ts";

interface Queries {
  all<Row>(sql: string, ...parameters: string[]): Row[];
  run(sql: string, ...parameters: string[]): number;
}

/** A job that has succeeded and awaits nothing is history, and keeps the path that it ran at. */
const ROWS = [
  ["jobs", "repo = ?1 AND state IN ('queued', 'running', 'blocked', 'failed', 'cancelled')"],
  ["jobs INDEXED BY jobs_awaiting", "awaiting IS NOT NULL AND repo = ?1"],
  ["tasks", "repo = ?1"],
  ["repos", "data ->> '$.repo.key' = ?1"],
];

/** Points agents, watches, tasks and jobs at the checkouts that have moved. It writes only if one has yet to follow. */
export function followMoves(store: Queries): void {
  for (const { root, commonDir, key } of movedCheckouts()) {
    const parameters = [key, root, JSON.stringify({ root, commonDir, key })];
    const update = (table: string, where: string, path: string) => {
      const stale = `${where} AND data ->> '${path}.root' <> ?2`;
      if (store.all(`SELECT 1 FROM ${table} WHERE ${stale} LIMIT 1`, key, root).length > 0)
        store.run(
          `UPDATE ${table} SET data = json_set(data, '${path}', json(?3)) WHERE ${stale}`,
          ...parameters,
        );
    };
    for (const [table = "", where = ""] of ROWS) update(table, where, "$.repo");
    const places = "SELECT DISTINCT each.fullkey AS path FROM agents, json_each(data, '$.repos') AS each";
    for (const { path } of store.all<{ path: string }>(places))
      update("agents", `data ->> '${path}.key' = ?1`, path);
  }
}
