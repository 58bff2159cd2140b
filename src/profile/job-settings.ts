import { always, type Definition, define } from "./definition.ts";
import { DURATION } from "./quantities.ts";
import * as is from "./value-types.ts";

export interface KubernetesSettings {
  context?: string;
  namespace: string;
  registry?: string;
  cpu_request: string;
  memory_request: string;
  storage_request: string;
  cpu_limit?: string;
  memory_limit?: string;
  node_selector: Record<string, string>;
  tolerations: string[];
  pull_secrets: string[];
  runtime_class?: string;
}

/** The tables that govern unattended work. Times are read with `durationMs`. */
export interface JobSettings {
  jobs: {
    runner: "docker" | "kubernetes";
    time_limit: string;
    cost_limit?: number;
    kubernetes: KubernetesSettings;
  };
  daemon: { workers: number; poll: string; watch_issues: boolean; webhook_port?: number };
  orchestrate: { blocked_ttl: string; escalation_ttl: string; escalation_handle?: string };
  workflow: { delegation_worktree_ttl: string };
  cache: { enabled: boolean };
  merge_gate: {
    auto_merge: boolean;
    merge_rule: "self" | "owner" | "none";
    merge_method: "auto" | "squash" | "merge" | "rebase";
    require_external_ci: boolean;
  };
}

const TIMES = "a time, such as 90s, 30m, 2h or 7d";
const timeText = is.text(`${TIMES}, or off`, new RegExp(`^0$|${DURATION.source}`));
const timeOrOff = { ...timeText, read: (value: unknown) => timeText.read(value === 0 ? "0" : value) };
const objectName = is.text("a Kubernetes name", /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/);
const cores = is.text('cores in quotes, such as "500m" or "2"', /^\d+(\.\d+|m)?$/);
const size = is.text("a size, such as 512Mi or 4Gi", /^\d+[KMGT]i?$/);

/** What a repository commits here could spend, merge or send its code elsewhere, so all of it needs a yes. */
const entries: Record<string, Definition> = {
  "jobs.runner": {
    about: "Where jobs run. Interactive sessions always run on this machine.",
    type: is.oneOf("docker", "kubernetes"),
    fallback: "docker",
  },
  "jobs.time_limit": {
    about: "How long one attempt at a job may run. It is then stopped and fails, and its work is kept.",
    type: timeOrOff,
    fallback: "1h",
  },
  "jobs.cost_limit": {
    about: "The most that one job may spend, in US dollars.",
    type: is.number("dollars, such as 2.5", 0.000001, 1e6),
    unset: "no limit",
  },
  "jobs.kubernetes.context": {
    about: "The kubeconfig context to use.",
    type: is.text("the name of a context"),
    unset: "the current one, or the in-cluster account",
  },
  "jobs.kubernetes.namespace": {
    about: "The namespace that jobs run in.",
    type: objectName,
    fallback: "omh",
  },
  "jobs.kubernetes.registry": {
    about: "Where images are pushed for the cluster to pull.",
    type: is.text("a registry and path, such as ghcr.io/acme/omh", /^\w[\w.:/-]*$/),
  },
  "jobs.kubernetes.cpu_request": {
    about: "The cores that a job's pod asks for.",
    type: cores,
    fallback: "250m",
  },
  "jobs.kubernetes.memory_request": {
    about: "The memory that a job's pod asks for.",
    type: size,
    fallback: "512Mi",
  },
  "jobs.kubernetes.storage_request": {
    about:
      "The disk that a job's pod asks for. GKE Autopilot evicts a pod that uses more, and allows up to 10Gi.",
    type: size,
    fallback: "8Gi",
  },
  "jobs.kubernetes.cpu_limit": {
    about: "The most cores that a job's pod may use.",
    type: cores,
    unset: "sandbox_cpus",
  },
  "jobs.kubernetes.memory_limit": {
    about: "The most memory that a job's pod may use.",
    type: size,
    unset: "sandbox_memory",
  },
  "jobs.kubernetes.node_selector": {
    about: "A label that a node must have to run jobs.",
    type: is.text("a label's value", /^[\w.-]*$/),
    levels: [{ placeholder: "label", pattern: /^[\w./-]+$/, expects: "a Kubernetes label" }],
  },
  "jobs.kubernetes.tolerations": {
    about: "The taints that a job's pod tolerates.",
    type: is.listOf(
      is.text(
        "taints, such as pool=agents:NoSchedule",
        /^[\w./-]+(=[\w.-]*)?(:(NoSchedule|PreferNoSchedule|NoExecute))?$/,
      ),
    ),
    fallback: [],
  },
  "jobs.kubernetes.pull_secrets": {
    about: "The secrets with which the cluster pulls images.",
    type: is.listOf({ ...objectName, expects: "Kubernetes names" }),
    fallback: [],
  },
  "jobs.kubernetes.runtime_class": {
    about: "The runtimeClassName of a job's pod, such as gvisor.",
    type: objectName,
    unset: "sandbox_runtime",
  },
  "daemon.workers": {
    about: "How many jobs the daemon runs at once. The daemon reads its table from your own layer alone.",
    type: is.number("a whole number from 1 to 1000", 1, 1000, true),
    fallback: 1,
  },
  "daemon.poll": {
    about: "How often the daemon asks GitHub for new comments.",
    type: is.text(TIMES, new RegExp(`(?!off)${DURATION.source}`)),
    fallback: "2s",
  },
  "daemon.watch_issues": {
    about: "Whether agents answer ask commands on issues as well as on pull requests.",
    type: is.boolean,
    fallback: false,
  },
  "daemon.webhook_port": {
    about: "The port on which the daemon receives GitHub's webhooks.",
    type: is.number("a port number", 1, 65535, true),
    unset: "no receiver",
  },
  "orchestrate.blocked_ttl": {
    about: "How long a job may stay blocked before it is cancelled.",
    type: timeOrOff,
    fallback: "off",
  },
  "orchestrate.escalation_ttl": {
    about: "How long a paused tree of jobs waits for a person before its coordinator must finish.",
    type: timeOrOff,
    fallback: "24h",
  },
  "orchestrate.escalation_handle": {
    about: "Who is tagged on a pull request when its jobs need a person.",
    type: is.text("a GitHub user or team", /^@?[\w-]+(\/[\w.-]+)?$/),
    unset: "the repository's owner",
  },
  "workflow.delegation_worktree_ttl": {
    about:
      "How long the worktree of a finished delegation, ask or review stays. Unharvested commits always stay.",
    type: timeOrOff,
    fallback: "72h",
  },
  "cache.enabled": {
    about: "Whether the repository's sessions, and its jobs that write, share one cache of dependencies.",
    type: is.boolean,
    fallback: true,
  },
  "merge_gate.auto_merge": {
    about:
      "Whether a pull request that an agent opened is merged, once it clears the gate, without anybody asking.",
    type: is.boolean,
    fallback: false,
  },
  "merge_gate.merge_rule": {
    about: "Who may have the gate merge: any writer, admins only, or nobody.",
    type: is.oneOf("self", "owner", "none"),
    fallback: "self",
  },
  "merge_gate.merge_method": {
    about: "How the gate merges. `auto` is the first of the other three that the repository allows.",
    type: is.oneOf("auto", "squash", "merge", "rebase"),
    fallback: "auto",
  },
  "merge_gate.require_external_ci": {
    about: "Whether the gate refuses a head that no other check has judged.",
    type: is.boolean,
    fallback: false,
  },
};

export const JOB_DEFINITIONS: Record<string, Definition> = Object.fromEntries(
  Object.entries(entries).map(([key, entry]) => [key, define({ ...entry, ...always })]),
);
