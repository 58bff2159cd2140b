import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Pacer } from "../../src/github/pacing.ts";

test("writes are a second apart, even after one has failed, and hold up no read", async () => {
  const pacer = new Pacer();
  const now = async () => performance.now();
  const start = performance.now();
  await expect(pacer.send("POST", () => Promise.reject(new Error("refused")))).rejects.toThrow("refused");
  const [write, read] = await Promise.all([pacer.send("PUT", now), pacer.send("GET", now)]);
  expect(write - start).toBeGreaterThan(990);
  expect(read).toBeLessThan(write);
});

test("at most ten requests are under way at once", async () => {
  const pacer = new Pacer();
  let underWay = 0;
  const request = async () => {
    const seen = ++underWay;
    await sleep(5);
    underWay--;
    return seen;
  };
  const seen = await Promise.all(Array.from({ length: 35 }, () => pacer.send("GET", request)));
  expect(Math.max(...seen)).toBe(10);
});
