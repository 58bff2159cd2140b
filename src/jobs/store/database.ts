import { existsSync, watch, writeFileSync } from "node:fs";
import type Database from "libsql";
import { ignored } from "../../core/debug.ts";
import { isOmhError, messageOf, OmhError } from "../../core/errors.ts";
import { makeDirectory } from "../../core/files.ts";
import { requireKnownFormat } from "../../core/store.ts";
import { inHome } from "../../home/layout.ts";
import { CheckoutKeys } from "./checkouts.ts";
import { MIGRATIONS } from "./schema.ts";

/** No booleans: the driver aborts the process on one. */
export type Parameter = string | number | null | undefined;

export const storePath = (): string => inHome.jobDatabase();
const bellFolder = () => inHome.jobBell();

/** The SQLite database that every omh of one home shares. All of it is synchronous. */
export class Store {
  private readonly statements = new Map<string, Database.Statement>();
  private readonly checkouts = new CheckoutKeys();
  private depth = 0;
  private committed: (() => void)[] = [];

  constructor(
    private readonly database: Database.Database,
    private readonly isOnDisk: boolean,
  ) {}

  private statement(sql: string): Database.Statement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.statement(sql).all(parameters.map((value) => value ?? null)) as Row[];
  }

  /** The parsed `data` column of each row. */
  documents<T>(sql: string, ...parameters: Parameter[]): T[] {
    const rows = this.all<{ data: string }>(sql, ...parameters);
    return this.checkouts.decode(rows.map(({ data }) => data)) as T[];
  }

  /** For a `data` column that was selected with others. */
  decode<T>(text: string): T {
    return this.checkouts.decode([text])[0] as T;
  }

  /** The text for a `data` column of a document that names a checkout. */
  encode(document: object): string {
    const text = this.checkouts.encode(document);
    if (this.depth === 0) this.registerCheckouts();
    return text;
  }

  private registerCheckouts(): void {
    if (this.isOnDisk) this.checkouts.registerPending();
  }

  /** How many rows it changed. */
  run(sql: string, ...parameters: Parameter[]): number {
    return this.statement(sql).run(parameters.map((value) => value ?? null)).changes;
  }

  /** All of `work` or none of it, and in a dry run none. Transactions nest. */
  transaction<T>(work: () => T, dryRun = false): T {
    const [begin, commit, undo] =
      this.depth === 0
        ? ["BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"]
        : ["SAVEPOINT inner_work", "RELEASE inner_work", "ROLLBACK TO inner_work; RELEASE inner_work"];
    const promised = this.committed.length;
    const rollBack = () => {
      this.committed.length = promised;
      if (this.database.inTransaction) this.database.exec(undo);
    };
    this.database.exec(begin);
    this.depth++;
    let value: T;
    try {
      value = work();
      if (!dryRun && this.depth === 1) this.registerCheckouts();
      if (dryRun) rollBack();
      else this.database.exec(commit);
    } catch (error) {
      rollBack();
      throw error;
    } finally {
      this.depth--;
    }
    if (this.depth === 0) for (const action of new Set(this.committed.splice(0))) action();
    return value;
  }

  afterCommit(action: () => void): void {
    if (this.depth === 0) action();
    else this.committed.push(action);
  }

  /** Wakes every process that listens. */
  readonly ring = (): void => {
    if (this.isOnDisk) writeFileSync(`${bellFolder()}/bell`, "");
  };

  /** Calls `listener` soon after any process records an event. Returns what stops it. */
  listen(listener: () => void): () => void {
    if (!this.isOnDisk) return () => {};
    const watcher = watch(bellFolder(), listener).on("error", ignored);
    return () => watcher.close();
  }

  /** Brings one part's tables up to date. `steps` only ever grows, and its length is the part's version. */
  migrate(part: string, steps: readonly string[]): void {
    const version = () =>
      this.all<{ version: number }>("SELECT version FROM versions WHERE part = ?", part)[0]?.version ?? 0;
    if (version() === steps.length) return;
    this.transaction(() => {
      requireKnownFormat(storePath(), version(), steps.length);
      for (const step of steps.slice(version())) this.database.exec(step);
      this.run("INSERT OR REPLACE INTO versions VALUES (?, ?)", part, steps.length);
    });
  }

  close(): void {
    this.database.close();
  }
}

/** With `create` off, a home that has no store yet reads as empty and stays untouched. */
export async function openStore({ create = true } = {}): Promise<Store> {
  const { default: Sqlite } = await import("libsql");
  const path = storePath();
  const isOnDisk = create || existsSync(path);
  if (isOnDisk) {
    makeDirectory(bellFolder());
    // Closing a descriptor of a database that is open would drop SQLite's locks on it.
    if (!existsSync(path)) writeFileSync(path, "", { flag: "a", mode: 0o600 });
  }
  try {
    const database = new Sqlite(isOnDisk ? path : ":memory:");
    database.exec(`PRAGMA busy_timeout = 20000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
      CREATE TABLE IF NOT EXISTS versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL)`);
    const store = new Store(database, isOnDisk);
    store.migrate("jobs", MIGRATIONS);
    return store;
  } catch (error) {
    if (isOmhError(error)) throw error;
    throw new OmhError("file_error", `cannot open the job store, ${path}`, {
      evidence: messageOf(error),
      remedy:
        "If it is damaged, restore it from a backup or move it aside. The jobs' work is in their sessions: omh s",
    });
  }
}
