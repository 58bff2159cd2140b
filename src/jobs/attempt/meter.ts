import type { Adapter } from "../../harness/adapter.ts";
import { type Report, ReportReader } from "../../harness/report.ts";
import { costOf } from "../../overview/prices.ts";
import type { Turn } from "../types.ts";

/** What one turn costs, in US dollars. */
export class Meter {
  /** A harness that sums up only at its end may still print each reply as it stores it, with its tokens. */
  private readonly replies: ReportReader;

  constructor(
    private readonly adapter: Adapter,
    private readonly turn: Turn,
    private readonly model: string | undefined,
  ) {
    this.replies = new ReportReader(adapter.read.transcript);
  }

  hear(lines: string[]): void {
    this.replies.write(`${lines.join("\n")}\n`);
  }

  /** The harness's own figure, which may count the whole conversation. */
  figure({ cost, tokens: { "": unnamed, ...named } }: Report): number | undefined {
    return costOf({ cost, tokens: unnamed ? { ...named, [this.model ?? ""]: unnamed } : named });
  }

  spent(report: Report): number | undefined {
    const figure = this.figure(report);
    if (figure === undefined) return this.figure(this.replies.report());
    const before = this.adapter.read.cumulative ? (this.turn.paid ?? 0) : 0;
    return figure >= before ? figure - before : figure;
  }
}
