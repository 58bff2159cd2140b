import { onTestFinished, vi } from "vitest";

export const HOUR = 3_600_000;

/** This process's two clocks. Timers go on at their own pace. */
export function testClock() {
  const [date, elapsed, sinceBoot] = [Date.now, performance.now.bind(performance), process.hrtime.bigint];
  let [set, passed] = [0, 0];
  const spies = [
    vi.spyOn(Date, "now").mockImplementation(() => date() + set + passed),
    vi.spyOn(performance, "now").mockImplementation(() => elapsed() + passed),
    vi.spyOn(process.hrtime, "bigint").mockImplementation(() => sinceBoot() + BigInt(passed) * 1_000_000n),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  return {
    /** Somebody changes the date. */
    setBack(ms: number): void {
      set -= ms;
    },
    /** Time really goes by. */
    pass(ms: number): void {
      passed += ms;
    },
  };
}
