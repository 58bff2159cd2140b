import { EventEmitter } from "node:events";
import type { CoreV1Event, KubernetesObject, V1Pod } from "@kubernetes/client-node";
import { type Cluster, client, type Resource } from "./cluster.ts";
import { LABELS } from "./manifests.ts";
import { installationId } from "./records.ts";

/** Some of what is waited for, such as a deadline or a grant, raises no event. Looking asks the cluster nothing. */
const LOOK_MS = 1000;
const REPORT_MS = 10_000;

/**
 * This omh's pods in one namespace, and why others could not be made. All jobs share its two connections.
 * Everything is kept by the name of its Job or gateway, so a change wakes only those that it concerns.
 */
export class Watch {
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly podsByName = new Map<string, V1Pod[]>();
  private readonly refusals = new Map<string, CoreV1Event>();
  private readonly lines = new Map<string, Set<string>>();
  private readonly feeds: { start(): Promise<void>; stop(): Promise<void> }[];
  readonly started: Promise<unknown>;
  failure: Error | undefined;
  users = 0;

  constructor(private readonly cluster: Cluster) {
    const labelSelector = `${LABELS.installation}=${installationId()}`;
    this.feeds = [
      this.follow<V1Pod>("pods", { labelSelector }, (pod, isGone) => {
        const name = `${pod.metadata?.labels?.[LABELS.name]}`;
        const others = this.pods(name).filter(({ metadata }) => metadata?.name !== pod.metadata?.name);
        this.podsByName.set(name, isGone ? others : [...others, pod]);
        if (this.pods(name).length === 0) this.podsByName.delete(name);
        return name;
      }),
      this.follow<CoreV1Event>("events", { fieldSelector: "reason=FailedCreate" }, (event, isGone) => {
        const name = `${event.involvedObject.name}`;
        if (!isGone) this.refusals.set(name, event);
        else if (this.refusalOf(name)?.metadata.uid === event.metadata.uid) this.refusals.delete(name);
        return name;
      }),
    ];
    this.started = Promise.all(this.feeds.map((feed) => feed.start()));
  }

  /** `note` returns the name that a change concerns. */
  private follow<T extends KubernetesObject>(
    resource: Resource,
    selectors: { labelSelector?: string; fieldSelector?: string },
    note: (object: T, isGone: boolean) => string,
  ) {
    const { cluster } = this;
    const [path, list] = [cluster.pathOf(resource), () => cluster.list<T>(resource, selectors)];
    const { ListWatch, Watch: Source } = client();
    const { labelSelector, fieldSelector } = selectors;
    const feed = new ListWatch(path, new Source(cluster.config), list, false, labelSelector, fieldSelector);
    for (const verb of ["add", "update", "delete"] as const)
      feed.on(verb, (object) => {
        // It is half of each object that the feed keeps.
        delete object.metadata?.managedFields;
        this.changes.emit(note(object, verb === "delete"));
      });
    feed.on("error", (error) => {
      this.failure ??= cluster.explain(`watch ${resource}`, error);
    });
    return feed;
  }

  pods(name: string): V1Pod[] {
    return this.podsByName.get(name) ?? [];
  }

  /** Why a Job's pod was last refused. */
  refusalOf(name: string): CoreV1Event | undefined {
    return this.refusals.get(name);
  }

  /** Looks after every change to `name` until `look` has an answer. A watch that has broken throws, and never guesses. */
  async until<T>(name: string, look: () => T | undefined | false, signal?: AbortSignal): Promise<T> {
    for (;;) {
      signal?.throwIfAborted();
      if (this.failure) throw this.failure;
      const answer = look();
      if (answer !== undefined && answer !== false) return answer;
      await new Promise<void>((resolve) => {
        const wake = () => {
          clearTimeout(timer);
          this.changes.off(name, wake);
          signal?.removeEventListener("abort", wake);
          resolve();
        };
        const timer = setTimeout(wake, LOOK_MS);
        this.changes.on(name, wake);
        signal?.addEventListener("abort", wake);
      });
    }
  }

  /** Whether something that has probably happened is reported, as it should be within moments. */
  async soon(name: string, isReported: () => boolean): Promise<boolean> {
    const deadline = performance.now() + REPORT_MS;
    await this.until(name, () => isReported() || performance.now() > deadline);
    return isReported();
  }

  /** Holds a place for `name` in a line while `work` runs. `work` can ask who is at its head. */
  async inLine<T>(line: string, name: string, work: (head: () => string) => Promise<T>): Promise<T> {
    const names = this.lines.get(line) ?? new Set();
    this.lines.set(line, names.add(name));
    const head = () => `${names.values().next().value}`;
    try {
      return await work(head);
    } finally {
      names.delete(name);
      this.changes.emit(head());
    }
  }

  stop(): void {
    for (const feed of this.feeds) void feed.stop();
  }
}

const watches = new Map<string, Watch>();

/** The connections close with their last user, so that a command can exit. */
export async function watching<T>(cluster: Cluster, work: (watch: Watch) => Promise<T>): Promise<T> {
  const key = JSON.stringify(cluster.place);
  const held = watches.get(key);
  const watch = held && held.users > 0 && !held.failure ? held : new Watch(cluster);
  watches.set(key, watch);
  watch.users++;
  try {
    await watch.started;
    if (watch.failure) throw watch.failure;
    return await work(watch);
  } finally {
    if (--watch.users === 0) watch.stop();
  }
}
