import { expect, test } from "vitest";
import { requireSelectable } from "../../../src/jobs/kubernetes/architecture.ts";
import { jobManifest, tolerationOf } from "../../../src/jobs/kubernetes/manifests.ts";
import { reasonToWait, standingOf, wasKilledForMemory } from "../../../src/jobs/kubernetes/status.ts";
import { defaultSettings } from "../../../src/profile/settings.ts";

function podSpec(settings = {}, shape = {}) {
  const usual = {
    ...{
      name: "omh-1-j1",
      installation: "1",
      gateway: "g",
      isOpen: false,
      image: "r/sandbox:1",
      hostname: "s01",
      architecture: "arm64",
    },
    ...{ command: ["boot"], env: {}, mounts: [], limits: {} },
  };
  return jobManifest({ ...usual, ...shape }, { ...defaultSettings().jobs.kubernetes, ...settings }).spec!
    .template.spec!;
}

test("the settings reach the pod", () => {
  const settings = {
    node_selector: { pool: "a" },
    pull_secrets: ["hub"],
    runtime_class: "gvisor",
    tolerations: ["spot"],
  };
  expect(podSpec(settings)).toMatchObject({
    automountServiceAccountToken: false,
    securityContext: { runAsNonRoot: true, runAsUser: 1000 },
    nodeSelector: { pool: "a" },
    imagePullSecrets: [{ name: "hub" }],
    runtimeClassName: "gvisor",
    tolerations: [{ key: "spot", operator: "Exists" }],
  });
  expect(tolerationOf("pool=a:NoSchedule")).toEqual({
    key: "pool",
    value: "a",
    effect: "NoSchedule",
    operator: "Equal",
  });
});

test("limits fall back to the sandbox's, and a request never exceeds its limit", () => {
  const { resources } = podSpec({ cpu_limit: "100m" }, { limits: { memoryBytes: 2 ** 30, cpus: 2 } })
    .containers[0];
  expect(resources).toEqual({
    requests: { cpu: "100m", memory: "512Mi", "ephemeral-storage": "8Gi" },
    limits: { cpu: "100m", memory: "1073741824" },
  });
});

test("a user's text is not expanded, and what the plan makes read-only is", () => {
  const mounts = [
    { kind: "bind", source: "/mask", target: "/work/.git", readOnly: true },
    { kind: "bind", source: "/tree", target: "/work" },
  ];
  const [agent] = podSpec({}, { env: { PRICE: "$(HOME) $$" }, mounts }).containers;
  expect(agent.env).toEqual([{ name: "PRICE", value: "$$(HOME) $$$$" }]);
  expect(agent.volumeMounts!.slice(0, 2)).toMatchObject([
    { mountPath: "/work", subPath: "1", readOnly: false },
    { mountPath: "/work/.git", subPath: "0", readOnly: true },
  ]);
});

const waiting = (reason: string, message = "") => ({
  containerStatuses: [{ name: "agent", image: "r/sandbox:1", state: { waiting: { reason, message } } }],
});

const crashing = (message: string) => ({
  containerStatuses: [
    { ...waiting("CrashLoopBackOff").containerStatuses[0], lastState: { terminated: { message } } },
  ],
});

const NOT_SELECTED = "2 node(s) didn't match Pod's node affinity/selector";
const PREEMPTION =
  "preemption: 0/3 nodes are available: 1 No preemption victims found, 2 Preemption is not helpful.";

test.each([
  [NOT_SELECTED, {}, "failed"],
  [
    `1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }, ${NOT_SELECTED}`,
    {},
    "failed",
  ],
  [`1 node(s) had untolerated taint {node.kubernetes.io/not-ready: }, ${NOT_SELECTED}`, {}, "waiting"],
  [`1 Insufficient cpu, ${NOT_SELECTED}`, {}, "waiting"],
  ["3 node(s) had untolerated taint {spot: }", {}, "waiting"],
  [NOT_SELECTED, { node_selector: { "kubernetes.io/arch": "arm64" } }, "waiting"],
])("a pod fails at once only if no node has its processor: %s", (reasons, settings, is) => {
  const message = `0/3 nodes are available: ${reasons}. ${PREEMPTION}`;
  const status = { conditions: [{ type: "PodScheduled", status: "False", message }] };
  const error = { code: "wrong_architecture", message: expect.stringContaining("its image is for arm64") };
  expect(standingOf({ spec: podSpec(settings), status }, "load")).toMatchObject(
    is === "failed" ? { error } : { is },
  );
});

test("a pod has the sandbox's runtime, unless the cluster has another name for it", () => {
  const classOf = (settings: object) => podSpec(settings, { runtime: "runsc" }).runtimeClassName;
  expect([classOf({}), classOf({ runtime_class: "gvisor" })]).toEqual(["runsc", "gvisor"]);
});

test("a selector for another processor is refused", () => {
  const settings = { ...defaultSettings().jobs.kubernetes, node_selector: { "kubernetes.io/arch": "amd64" } };
  expect(() => requireSelectable("arm64", settings)).toThrow(
    "its image is for arm64, and jobs.kubernetes.node_selector",
  );
  expect(() => requireSelectable("amd64", settings)).not.toThrow();
});

test.each([
  [{ containerStatuses: [{ name: "agent", state: { running: {} } }] }, { is: "running" }],
  [waiting("CrashLoopBackOff"), { is: "waiting" }],
  [
    { conditions: [{ type: "PodScheduled", status: "False", message: "0/3 nodes" }] },
    { reason: "unschedulable: 0/3 nodes" },
  ],
  [waiting("ErrImagePull", "not found"), { error: { state: "failed", code: "image_pull_failed" } }],
  [waiting("ErrImagePull", "i/o timeout"), { error: { blocker: "network_outage" } }],
  [
    {
      phase: "Failed",
      reason: "Evicted",
      message: "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ",
    },
    {
      error: { state: "failed", code: "out_of_storage", remedy: expect.stringContaining("storage_request") },
    },
  ],
  [
    { phase: "Failed", reason: "Evicted", message: "The node was low on resource: ephemeral-storage." },
    { error: { blocker: "sandbox_lost" } },
  ],
  [
    crashing("exec /usr/bin/sh: exec format error\n"),
    { is: "failed", error: { code: "wrong_architecture" } },
  ],
  [
    crashing("one\nIllegal instruction\n"),
    { is: "waiting", reason: "its pod keeps stopping: Illegal instruction" },
  ],
  [
    { phase: "Failed", reason: "Evicted" },
    { is: "lost", error: { blocker: "sandbox_lost", message: "its pod was evicted" } },
  ],
])("a pod's status has a meaning: %#", (status, meaning) => {
  expect(standingOf({ status } as any, "agent")).toMatchObject(meaning);
});

test("a container that came back after running out of memory still says so", () => {
  const status = {
    containerStatuses: [
      { name: "agent", state: { running: {} }, lastState: { terminated: { reason: "OOMKilled" } } },
    ],
  };
  expect(wasKilledForMemory({ status } as any, "agent")).toBe(true);
});

test("a full quota is waited for, and a rule that the pod can never meet is not", () => {
  expect(reasonToWait('pods "a-x1" is forbidden: exceeded quota: room, requested: pods=1')).toBe(
    "quota: room, requested: pods=1",
  );
  expect(() => reasonToWait("failed quota: room: must specify limits.cpu")).toThrow("would not admit");
});
