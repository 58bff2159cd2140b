import { unlessThrown } from "../core/errors.ts";
import { valueAt } from "../core/tree.ts";
import type { Reader } from "./schema.ts";

export interface Tokens {
  /** Without the cached ones. */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** What a harness's headless output or transcripts say. Its strings are the agent's, so untrusted. */
export interface Report {
  /** The conversation's id, for resuming it. */
  session?: string;
  /** The agent's last words. */
  message?: string;
  /** Set if the last that was heard is a failure. */
  error?: string;
  /** In US dollars, where the harness prices its own work. */
  cost?: number;
  /** By model, or under "" where the harness does not say which. */
  tokens: Record<string, Tokens>;
}

type Spending = Tokens & { model: string; cost: number };

export const LONGEST_LINE = 16 << 20;
const KINDS = ["input", "output", "cacheRead", "cacheWrite"] as const;

/** Reads lines of JSON, as they arrive, by an adapter's `read` rules. Any other line is passed over. */
export class ReportReader {
  private readonly found: Omit<Report, "tokens" | "cost"> = {};
  private readonly spendings = new Map<unknown, Spending>();
  private model = "";
  private unfinished = "";
  private inPieces = false;

  constructor(private readonly readers: readonly Reader[]) {}

  write(text: string): this {
    const [first = "", ...rest] = text.split("\n");
    if (this.unfinished.length < LONGEST_LINE) this.unfinished += first;
    for (const next of rest) {
      this.readLine(this.unfinished);
      this.unfinished = next;
    }
    return this;
  }

  /** What the whole lines so far add up to. */
  report(): Report {
    const tokens = new Map<string, Tokens>();
    let cost = 0;
    for (const spending of this.spendings.values()) {
      const sum = tokens.get(spending.model) ?? { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
      for (const kind of KINDS) sum[kind] += spending[kind];
      tokens.set(spending.model, sum);
      cost += spending.cost;
    }
    // A harness says 0 for a model that it has no price for.
    return { ...this.found, ...(cost > 0 && { cost }), tokens: Object.fromEntries(tokens) };
  }

  private readLine(line: string): void {
    const record: unknown = unlessThrown(() => JSON.parse(line));
    if (record === undefined) return;
    const matching = this.readers.filter(({ where }) =>
      Object.entries(where).every(([path, wanted]) => valueAt(record, path) === wanted),
    );
    for (const reader of matching) this.readRecord(reader, record);
    this.inPieces = matching.some(({ pieces }) => pieces);
  }

  private readRecord(reader: Reader, record: unknown): void {
    const at = (path: string | undefined) => (path ? valueAt(record, path) : undefined);
    const text = (path: string | undefined) =>
      [at(path)].find((value) => typeof value === "string") || undefined;
    const amount = (path: string | undefined) =>
      Math.max(0, [at(path)].find((value): value is number => Number.isFinite(value)) ?? 0);

    const [session, message, error] = [reader.session, reader.message, reader.error].map(text);
    if (session) this.found.session = session;
    if (message) {
      this.found.message = (reader.pieces && this.inPieces ? (this.found.message ?? "") : "") + message;
      delete this.found.error;
    }
    if (error) this.found.error = error;
    this.model = text(reader.model) ?? this.model;

    const cacheRead = amount(reader["cache-read"]);
    const input = Math.max(0, amount(reader.input) - (reader["input-includes-cache"] ? cacheRead : 0));
    const tokens = {
      input,
      output: amount(reader.output),
      cacheRead,
      cacheWrite: amount(reader["cache-write"]),
    };
    const cost = amount(reader.cost);
    if (cost === 0 && KINDS.every((kind) => tokens[kind] === 0)) return;
    this.spendings.set(text(reader.once) ?? this.spendings.size, { ...tokens, cost, model: this.model });
  }
}
