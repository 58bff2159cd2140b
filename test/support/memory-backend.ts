import { PassThrough } from "node:stream";
import type { Session } from "../../src/core/session.ts";
import { Engine, type EngineFacts } from "../../src/engine/engine.ts";
import type { Backend, Planned } from "../../src/sandbox/backend.ts";
import type { Stamp } from "../../src/sandbox/plan/stamp.ts";
import { PROTOCOL_VERSION } from "../../src/sandbox/protocol/entry.ts";

interface Running {
  state: "running" | "paused" | "stopped";
  stamp: Stamp | undefined;
  hasWorktree: boolean;
  live: string[];
  lostMount?: string;
}

/** Sandboxes that exist only in this object, for unit tests of plans and launches. It runs no program. */
export class MemoryBackend implements Backend {
  engine: Engine;
  user = { uid: 1000, gid: 1000 };
  guestDirectory = () => "/nonexistent/guest";
  isRemote = false;

  /** By session id. A test may change them, as an agent or a reboot would. */
  sandboxes = new Map<string, Running>();
  /** What a launch has had done, in order. */
  calls: string[] = [];
  openConnections = 0;

  constructor(facts: Partial<EngineFacts> = {}) {
    const machine = { memoryBytes: 16 * 2 ** 30, cpus: 4, ...facts } as EngineFacts;
    this.engine = new Engine({ url: "unix:///nonexistent", source: "a test" }, machine);
  }

  async ensureImage() {
    return { tag: "omh/sandbox:memory", id: "sha256:memory", toolchainId: "memory", env: {} };
  }

  async inspect(session: Session) {
    const sandbox = this.sandboxes.get(session.id);
    return {
      found: sandbox ? { ...sandbox } : { state: "absent" as const },
      connect: () => this.connect({ session }),
      close() {},
    };
  }

  async create({ session, plan }: Planned) {
    if (this.sandboxes.has(session.id)) throw new Error(`${session.id} has a sandbox already`);
    this.calls.push("create");
    this.sandboxes.set(session.id, { state: "running", stamp: plan.stamp, hasWorktree: true, live: [] });
  }

  async start({ session }: Planned) {
    this.calls.push("start");
    this.sandboxes.get(session.id)!.state = "running";
  }

  async unpause(session: Session) {
    this.calls.push("unpause");
    this.sandboxes.get(session.id)!.state = "running";
  }

  async refresh() {}

  async grantNetwork() {
    return async () => void this.calls.push("start the gateway");
  }

  async connect({ session }: Pick<Planned, "session">) {
    const sandbox = this.sandboxes.get(session.id);
    if (sandbox?.state !== "running") throw new Error(`${session.id} is not running`);
    this.openConnections++;
    const exec = {
      stdin: new PassThrough(),
      stdout: new PassThrough().end(),
      stderr: new PassThrough().end(),
      exitCode: async () => 0,
      close: () => void this.openConnections--,
    };
    return {
      exec,
      version: PROTOCOL_VERSION,
      pid: 1,
      lostMount: sandbox.lostMount,
      live: sandbox.live,
      send() {},
    };
  }

  async remove(session: Session) {
    this.calls.push("remove");
    this.sandboxes.delete(session.id);
  }

  async discard(session: Session) {
    this.calls.push("discard");
    this.sandboxes.delete(session.id);
  }
}
