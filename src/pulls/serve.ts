import { isDeepStrictEqual } from "node:util";
import { context } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { reasonOf } from "../engine/errors.ts";
import { connectGitHub, type GitHub } from "../github/connect.ts";
import { receiveWebhooks } from "../github/webhook.ts";
import type { Daemon } from "../jobs/scheduler/scope.ts";
import { durationMs } from "../profile/quantities.ts";
import { Clients } from "./clients.ts";
import { noteComments } from "./inbox/feed.ts";
import { Loop } from "./loop.ts";
import { announceEvents } from "./outbox/announce.ts";
import { Service } from "./service.ts";
import { updateFeed, withPullTables } from "./tables.ts";
import { watchedApis } from "./watching.ts";

type Services = Map<string, { service: Service; repo: Repo; github: GitHub }>;

const RECHECK_MS = 2000;

/** A repository whose host has no usable login is left out, with the reason on its feed. */
async function servedBy({ store, scope }: Daemon, clients: Clients) {
  const served = [];
  for (const { name: slug, repo, api } of watchedApis(store)) {
    if (scope.root || (scope.repos && !scope.repos.includes(repo.key))) continue;
    const { github, problem } = await clients.of(api);
    if (github) served.push({ slug, repo, github });
    else updateFeed(store, slug, { problem });
  }
  return served;
}

/** Starts and stops services until they are those of the repositories that are watched now. */
async function reconcile(daemon: Daemon, clients: Clients, services: Services) {
  const { store } = daemon;
  const wanted = await servedBy(daemon, clients);
  for (const [slug, served] of services) {
    const next = wanted.find((one) => one.slug === slug);
    if (next?.github === served.github && isDeepStrictEqual(next.repo, served.repo)) continue;
    services.delete(slug);
    await served.service.stop();
  }
  for (const [index, { slug, repo, github }] of wanted.entries()) {
    if (services.has(slug)) continue;
    const intervalFor = (count: number) =>
      github.limits.pollInterval(durationMs(daemon.settings.poll) ?? 0, count);
    const log = (text: string) => daemon.log(`${slug}${text.startsWith("#") ? "" : ": "}${text}`);
    const watch = { store, github, slug, repo, log, watchesIssues: () => daemon.settings.watch_issues };
    const firstPollMs = (intervalFor(wanted.length) * index) / wanted.length;
    const service = new Service(watch, {
      pollMs: () => intervalFor(services.size),
      firstPollMs,
      onUnauthorized: (error) => clients.refused(github, error),
    });
    services.set(slug, { service, repo, github });
  }
}

async function listen({ store }: Daemon, port: number, services: Services) {
  const secret = context().env.OMH_WEBHOOK_SECRET?.trim();
  if (!secret)
    throw new OmhError(
      "invalid_settings",
      "OMH_WEBHOOK_SECRET is not set: set it to the webhook's secret, and restart the daemon",
    );
  return receiveWebhooks(port, secret, (slug, comment) => {
    const { service } = services.get(slug) ?? {};
    if (service && comment) noteComments({ store, slug }, [comment]);
    else service?.lookAgain();
  });
}

/** Serves the watched repositories until the daemon stops. */
export async function servePulls(
  daemon: Daemon,
  connect: (api: URL) => Promise<GitHub> = connectGitHub,
): Promise<void> {
  const store = withPullTables(daemon.store);
  const services: Services = new Map();
  const clients = new Clients(connect, daemon.log);
  let receiver: { port?: number; close?: () => void } = {};

  const moveReceiver = async (port: number | undefined) => {
    receiver.close?.();
    receiver = { port };
    const server =
      port &&
      (await listen(daemon, port, services).catch((error) => daemon.log(`polling only: ${reasonOf(error)}`)));
    if (server) receiver.close = () => server.close().closeAllConnections();
  };
  const loop = new Loop(daemon.signal, async () => {
    announceEvents(store);
    await reconcile(daemon, clients, services);
    if (services.size === 0) return RECHECK_MS;
    if (receiver.port !== daemon.settings.webhook_port) await moveReceiver(daemon.settings.webhook_port);
    for (const { service } of services.values()) service.wake();
    return RECHECK_MS;
  });
  const stopListening = store.listen(loop.wake);
  try {
    await loop.done;
  } finally {
    stopListening();
    receiver.close?.();
    await Promise.all([...services.values()].map(({ service }) => service.stop()));
  }
}
