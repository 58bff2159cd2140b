import { isDeepStrictEqual } from "node:util";
import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { reasonOf } from "../engine/errors.ts";
import { connectGitHub, type GitHub } from "../github/connect.ts";
import { receiveWebhooks } from "../github/webhook.ts";
import type { Daemon } from "../jobs/scope.ts";
import { namedRepos } from "../jobs/store/repos.ts";
import { durationMs } from "../profile/quantities.ts";
import { announceEvents } from "./announce.ts";
import { noteComments } from "./feed.ts";
import { Loop } from "./loop.ts";
import { Service } from "./service.ts";
import { feedOf, updateFeed, withPullTables } from "./tables.ts";

type Services = Map<string, { service: Service; repo: Repo }>;

const RECHECK_MS = 2000;

function servedBy({ store, scope }: Daemon) {
  return namedRepos(store).filter(
    ({ repo, enabled }) => enabled && !scope.root && (!scope.repos || scope.repos.includes(repo.key)),
  );
}

/** Starts and stops services until they are those of the repositories that are watched now. */
async function reconcile(
  daemon: Daemon,
  github: GitHub,
  services: Services,
  onUnauthorized: (error: unknown) => void,
) {
  const { store } = daemon;
  const wanted = servedBy(daemon).filter(({ name }) => {
    const api = feedOf(store, name)?.api;
    if (api && api !== github.login.baseUrl)
      updateFeed(store, name, { problem: `it is on ${api}: restart the daemon with that as GITHUB_API_URL` });
    return api === github.login.baseUrl;
  });
  for (const [slug, { service, repo: served }] of services) {
    if (wanted.some(({ name, repo }) => name === slug && isDeepStrictEqual(repo, served))) continue;
    services.delete(slug);
    await service.stop();
  }
  const intervalFor = (count: number) =>
    github.limits.pollInterval(durationMs(daemon.settings.poll) ?? 0, count);
  for (const [index, { name: slug, repo }] of wanted.entries()) {
    if (services.has(slug)) continue;
    const log = (text: string) => daemon.log(`${slug}${text.startsWith("#") ? "" : ": "}${text}`);
    const watch = { store, github, slug, repo, log, watchesIssues: () => daemon.settings.watch_issues };
    const firstPollMs = (intervalFor(wanted.length) * index) / wanted.length;
    const service = new Service(watch, {
      pollMs: () => intervalFor(services.size),
      firstPollMs,
      onUnauthorized,
    });
    services.set(slug, { service, repo });
  }
}

async function listen({ store }: Daemon, port: number, services: Services) {
  const secret = process.env.OMH_WEBHOOK_SECRET?.trim();
  if (!secret)
    throw new OmhError(
      "OMH_WEBHOOK_SECRET is not set: set it to the webhook's secret, and restart the daemon",
    );
  return receiveWebhooks(port, secret, (slug, comment) => {
    const { service } = services.get(slug) ?? {};
    if (service && comment) noteComments({ store, slug }, [comment]);
    else service?.lookAgain();
  });
}

/** Serves the watched repositories until the daemon stops. It throws when the login is missing or refused. */
export async function servePulls(
  daemon: Daemon,
  connect: () => Promise<GitHub> = connectGitHub,
): Promise<void> {
  const store = withPullTables(daemon.store);
  const services: Services = new Map();
  let github: GitHub | undefined;
  let receiver: { port?: number; close?: () => void } = {};
  let refused: unknown;

  const moveReceiver = async (port: number | undefined) => {
    receiver.close?.();
    receiver = { port };
    const server =
      port &&
      (await listen(daemon, port, services).catch((error) => daemon.log(`polling only: ${reasonOf(error)}`)));
    if (server) receiver.close = () => server.close().closeAllConnections();
  };
  const loop = new Loop(daemon.signal, async () => {
    if (refused) throw refused;
    announceEvents(store);
    if (servedBy(daemon).length > 0) github ??= await connect();
    if (!github) return RECHECK_MS;
    await reconcile(daemon, github, services, (error) => {
      refused = error;
    });
    if (receiver.port !== daemon.settings.webhook_port) await moveReceiver(daemon.settings.webhook_port);
    for (const { service } of services.values()) service.wake();
    return RECHECK_MS;
  });
  const stopListening = store.listen(loop.wake);
  try {
    await loop.done;
  } catch (error) {
    for (const { name } of servedBy(daemon)) updateFeed(store, name, { problem: reasonOf(error) });
    throw error;
  } finally {
    stopListening();
    receiver.close?.();
    await Promise.all([...services.values()].map(({ service }) => service.stop()));
  }
}
