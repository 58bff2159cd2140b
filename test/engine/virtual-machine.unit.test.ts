import { expect, test } from "vitest";
import { context, withContext } from "../../src/core/context.ts";
import { isInVirtualMachine, maySleep } from "../../src/engine/virtual-machine.ts";

const HOST = { KernelVersion: "6.8.0-45-generic", Name: "laptop", MemTotal: 16e9 };
const on = (platform, env, ask) => withContext({ ...context(), platform, env }, ask);

test.for([
  ["the system's own", "linux", {}, false],
  ["the one beside a container that omh runs in", "linux", { Name: "server" }, false],
  ["one whose memory has been resized", "linux", { MemTotal: 8e9 }, false],
  ["one that does not say", "linux", { KernelVersion: "", Name: undefined, MemTotal: 0 }, false],
  ["Colima on Linux", "linux", { KernelVersion: "6.8.0-39-generic", Name: "colima", MemTotal: 2e9 }, true],
  ["Colima with this kernel's version", "linux", { Name: "colima", MemTotal: 2e9 }, true],
  ["Docker Desktop under WSL", "linux", { OperatingSystem: "Docker Desktop" }, true],
  ["any on a Mac", "darwin", {}, true],
])("an engine that is %s", ([, platform, differences, expected]) => {
  expect(on(platform, {}, () => isInVirtualMachine({ ...HOST, ...differences }, HOST))).toBe(expected);
});

test.for([
  ["linux", {}, "/var/run/docker.sock", false],
  ["linux", {}, "/home/a/.docker/desktop/docker.sock", true],
  ["linux", { WSL_DISTRO_NAME: "Ubuntu" }, "/var/run/docker.sock", true],
  ["darwin", {}, "/var/run/docker.sock", true],
])("on %s with %o, the engine at %s may be asleep: %s", ([platform, env, path, expected]) => {
  expect(on(platform, env, () => maySleep({ url: `unix://${path}`, source: "" }))).toBe(expected);
});
