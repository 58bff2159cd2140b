import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { BIN, newWorld } from "../support/world.ts";

test("a daemon that systemd runs is not replaced by one that it does not", async () => {
  const world = newWorld();
  // This is how systemd tells a service's own process from its children.
  const script = 'SYSTEMD_EXEC_PID=$$ exec "$@" daemon run';
  const daemon = spawn("sh", ["-c", script, "sh", process.execPath, BIN], {
    env: world.env,
    stdio: "ignore",
  });
  onTestFinished(() => void daemon.kill());
  const pid = async () => (await world.json(["daemon", "status"])).pid;
  await expect.poll(pid).toBe(daemon.pid);
  const { code, stderr } = await world.omh(["daemon", "restart"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/systemd runs the daemon.*systemctl .*restart/s)]);
  expect(await pid()).toBe(daemon.pid);
  await world.ok(["daemon", "stop"]);
});
