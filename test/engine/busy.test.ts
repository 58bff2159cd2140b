import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { afterSilence } from "../../src/core/patience.ts";
import {
  createContainer,
  inspectContainer,
  removeContainer,
  startContainer,
} from "../../src/engine/containers.ts";
import { fixtureImage } from "../support/projects.ts";
import { testEngine } from "../support/teardown.ts";

async function newContainer() {
  const [engine, image, name] = [await testEngine(), await fixtureImage(), randomBytes(8).toString("hex")];
  const spec = { name, image, command: ["sleep", "600"], user: { uid: 0, gid: 0 }, env: {}, mounts: [] };
  onTestFinished(() => removeContainer(engine, name));
  const create = (labels = {}) => createContainer(engine, { ...spec, labels, network: "none" });
  return { engine, name, create };
}

test("a container that a killed omh made and never started is replaced, and no other is", async () => {
  const { engine, name, create } = await newContainer();
  const left = await create();
  await expect(create({ "omh.home": "/another" })).rejects.toMatchObject({ status: 409 });
  const made = await create();
  expect(made).not.toBe(left);
  await startContainer(engine, name);
  await expect(create()).rejects.toMatchObject({ status: 409 });
  expect(await inspectContainer(engine, name)).toMatchObject({ id: made, running: true });
});

test("each of several removals at once returns when the container has gone", async () => {
  const { engine, name, create } = await newContainer();
  await startContainer(engine, await create());
  const remove = () => removeContainer(engine, name).then(() => inspectContainer(engine, name));
  expect(await Promise.all([remove(), remove(), remove()])).toEqual([undefined, undefined, undefined]);
});

test("time in which omh was held up is not counted as the other side's silence", async () => {
  const giveUp = vi.fn();
  afterSilence(500, giveUp);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  await new Promise(setImmediate);
  await new Promise(setImmediate);
  expect(giveUp).not.toHaveBeenCalled();
  await expect.poll(() => giveUp.mock.calls.length).toBe(1);
});
