import { silentReporter } from "../../src/core/reporter.ts";
import { findRepo } from "../../src/git/repo.ts";
import { leaveSeat } from "../../src/jobs/seats/leave.ts";
import { openSeat } from "../../src/jobs/seats/seat.ts";
import type { World } from "../support/world.ts";
import { interleaved, ms, withWorld } from "./measure.ts";
import { LARGE, SMALL } from "./repositories.ts";

async function seatMs(world: World): Promise<number> {
  const [usual, review] = [process.env, { fork: false, against: "main", verdicts: () => [] }];
  process.env = { ...world.env, ANTHROPIC_API_KEY: "made-up" };
  try {
    const started = performance.now();
    const done = new AbortController();
    const request = { repo: findRepo(world.repo), harness: "claude", purpose: { kind: "job", job: "j1" } };
    const { sandbox } = await openSeat(request, review, {
      reporter: silentReporter,
      signal: done.signal,
      emit() {},
    });
    const taken = performance.now() - started;
    done.abort();
    await leaveSeat(sandbox.session, "j1");
    return taken;
  } finally {
    process.env = usual;
  }
}

export default async function (): Promise<string[][]> {
  const rows: string[][] = [];
  for (const [name, size, target] of [
    ["small", SMALL, "1000 ms"],
    ["large", LARGE, ""],
  ] as const) {
    const [taken] = await withWorld(size, (world) => interleaved(3, () => seatMs(world)));
    rows.push([`A seat, ready for its harness, ${name}`, ms(taken), target]);
  }
  return rows;
}
