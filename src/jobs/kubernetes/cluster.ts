import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https, { type RequestOptions } from "node:https";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import type { KubernetesListObject, KubernetesObject } from "@kubernetes/client-node";
import { ignored } from "../../core/debug.ts";
import { isOmhError, messageOf, OmhError } from "../../core/errors.ts";
import { shipped } from "../../core/paths.ts";
import { Unanswered } from "../faults.ts";
import type * as Client from "./client.ts";

const PATIENCE_MS = 30_000;
const CONFIG_LIFE_MS = 60_000;
/** What the client makes up when it finds no configuration. */
const MADE_UP_CONTEXT = "loaded-context";

const APIS = {
  pods: "api/v1",
  events: "api/v1",
  jobs: "apis/batch/v1",
  networkpolicies: "apis/networking.k8s.io/v1",
};
export type Resource = keyof typeof APIS;

export interface ClusterAddress {
  context?: string | undefined;
  namespace: string;
}

/** The API server understood a request and said no. */
export class ClusterRefusal extends OmhError {
  constructor(
    action: string,
    readonly status: number,
    readonly words: string,
  ) {
    const remedy = "`omh daemon manifests` prints the namespace and the rights that omh needs.";
    super("cluster_refused", `the cluster would not ${action}`, { evidence: words, remedy });
  }
}

export const isStatus = (error: unknown, ...statuses: number[]): error is ClusterRefusal =>
  error instanceof ClusterRefusal && statuses.includes(error.status);

const allowing =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!isStatus(error, ...statuses)) throw error;
  };

export const client = (): typeof Client => createRequire(shipped("package.json"))("./dist/kubernetes.cjs");

function loadConfig(context: string | undefined): Client.Config {
  const config = new (client().Config)();
  const remedy = "Check KUBECONFIG or ~/.kube/config, and the setting jobs.kubernetes.context.";
  try {
    config.loadFromDefault();
  } catch (error) {
    // A parser's message goes on to quote the file, which holds credentials.
    throw new OmhError("invalid_settings", "the kubeconfig cannot be read", {
      evidence: messageOf(error).split("\n")[0],
      remedy,
    });
  }
  if (context) config.setCurrentContext(context);
  if (config.getCurrentContext() !== MADE_UP_CONTEXT && config.getCurrentCluster()) return config;
  throw new OmhError(
    "invalid_settings",
    `no kubeconfig names ${context ? `the context ${context}` : "a cluster"}`,
    { remedy },
  );
}

const configs = new Map<string | undefined, { config: Client.Config; at: number }>();

/** The kubeconfig is read again from time to time, so that a new login needs no restart. */
function configOf(context: string | undefined): Client.Config {
  const held = configs.get(context);
  if (held && performance.now() - held.at < CONFIG_LIFE_MS) return held.config;
  const config = loadConfig(context);
  configs.set(context, { config, at: performance.now() });
  return config;
}

/** A proxy in front of the API server may answer with anything. */
function wordsOf(body: string): string {
  try {
    return JSON.parse(body).message ?? body;
  } catch (error) {
    ignored(error);
    return body.slice(0, 500);
  }
}

/** One namespace of one cluster. */
export class Cluster {
  /** With the context spelled out, since the current one may change while a job runs. */
  readonly place: ClusterAddress;

  constructor({ context, namespace }: ClusterAddress) {
    this.place = { context: context ?? configOf(undefined).getCurrentContext(), namespace };
  }

  get config(): Client.Config {
    return configOf(this.place.context);
  }

  pathOf(resource: Resource): string {
    return `/${APIS[resource]}/namespaces/${this.place.namespace}/${resource}`;
  }

  /** Returns nothing if the object is there already. */
  create(resource: Resource, object: object): Promise<KubernetesObject | undefined> {
    return this.request<KubernetesObject>(`create ${resource}`, "POST", this.pathOf(resource), object).catch(
      allowing(409),
    );
  }

  read(resource: Resource, name: string): Promise<KubernetesObject> {
    return this.request(`get ${resource}`, "GET", `${this.pathOf(resource)}/${name}`);
  }

  list<T extends KubernetesObject>(
    resource: Resource,
    selectors: Record<string, string>,
  ): Promise<KubernetesListObject<T>> {
    const path = `${this.pathOf(resource)}?${new URLSearchParams(selectors)}`;
    return this.request(`list ${resource}`, "GET", path);
  }

  /** An object that has gone, or that no longer meets the preconditions in `options`, is no error. */
  async delete(resource: Resource, name: string, options: object = {}): Promise<void> {
    const path = `${this.pathOf(resource)}/${name}`;
    await this.request(`delete ${resource}`, "DELETE", path, options).catch(allowing(404, 409));
  }

  private request<T>(action: string, method: string, path: string, body?: object): Promise<T> {
    return this.ask(action, async (signal) => {
      const { config } = this;
      const content = body ? JSON.stringify(body) : "";
      const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(content) };
      const options: RequestOptions = { method, headers, signal };
      await config.applyToHTTPSOptions(options);
      const url = `${config.getCurrentCluster()?.server}${path}`;
      const sent = (url.startsWith("http:") ? http : https).request(url, options);
      // A later error also ends the response, and is reported from there.
      const [response] = (await once(sent.on("error", ignored).end(content), "response")) as [
        IncomingMessage,
      ];
      const [answer, { statusCode = 0 }] = [await text(response), response];
      if (statusCode >= 300) throw Object.assign(new Error(wordsOf(answer)), { statusCode });
      return JSON.parse(answer);
    });
  }

  /** Makes one request. `action` finishes "the cluster would not ...". */
  async ask<T>(action: string, request: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
    const silence = once(patience.signal, "abort").then(() => {
      throw new Error("it said nothing for 30 s");
    });
    try {
      return await Promise.race([request(patience.signal), silence]);
    } catch (error) {
      throw this.explain(action, error);
    } finally {
      clearTimeout(timer);
    }
  }

  explain(action: string, error: unknown): OmhError {
    if (isOmhError(error)) return error;
    const { statusCode, message = "" } = error as { statusCode?: number; message?: string };
    // A WebSocket gives the status of a refused upgrade only in words.
    const status = statusCode ?? Number(/server response: (\d+)/.exec(message)?.[1]);
    const cluster = `the cluster ${this.place.context}`;
    // A login that lapses must not end the jobs that are under way.
    if (status === 401)
      return new Unanswered(`${cluster} does not accept your login`, {
        remedy: "Log in again, so that this works: kubectl auth whoami",
      });
    if (status >= 400 && status < 500 && status !== 429) return new ClusterRefusal(action, status, message);
    return new Unanswered(`${cluster} did not ${action}: ${message}`, {
      remedy: "Check that it is up: kubectl get --raw /readyz",
    });
  }
}
