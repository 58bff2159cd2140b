import { Octokit } from "@octokit/core";
import { type PaginateInterface, paginateRest } from "@octokit/plugin-paginate-rest";
import { retry } from "@octokit/plugin-retry";
import { explained } from "./errors.ts";
import { Limits } from "./limits.ts";
import type { Login } from "./login.ts";
import { Pacer } from "./pacing.ts";
import { PAGE_SIZE, transport } from "./transport.ts";

export interface GitHub {
  login: Login;
  limits: Limits;
  retryMs: number;
  request: Octokit["request"];
  /** For the write whose reasons could go stale while it queued behind others. */
  requestAtOnce: Octokit["request"];
  paginate: PaginateInterface;
}

export interface Pacing {
  /** Whether to leave a second between writes, as GitHub asks. */
  throttle?: boolean;
  /** The wait before a failed read is first tried again. */
  retryMs?: number;
}

const quiet = () => {};

type Shared = Pick<GitHub, "login" | "limits" | "retryMs"> & { fetch: ReturnType<typeof transport> };

function octokitWith({ login, limits, retryMs, fetch }: Shared, throttle: boolean) {
  const pacing = ({ hook }: Octokit) => {
    const pacer = new Pacer();
    if (throttle)
      hook.wrap("request", (request, options) => pacer.send(options.method, async () => request(options)));
  };
  const octokit = new (Octokit.plugin(pacing, retry, paginateRest))({
    baseUrl: login.baseUrl,
    auth: login.token,
    userAgent: "omh",
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    request: { fetch, log: { warn: quiet } },
    retry: { retryAfterBaseValue: retryMs, doNotRetry: [400, 401, 403, 404, 409, 410, 422, 429, 451] },
  });
  octokit.hook.wrap("request", async (request, options) => {
    // A write that failed may still have happened, so only its caller can know whether to repeat it.
    options.request = { ...options.request, retries: options.method === "GET" ? 2 : 0 };
    options.headers["x-github-api-version"] = "2022-11-28";
    try {
      return await request(options);
    } catch (error) {
      const { pathname } = new URL(octokit.request.endpoint.parse(options).url);
      throw explained(error, `${options.method} ${pathname}`, login, limits.pausedUntil);
    }
  });
  return octokit;
}

export function clientFor(login: Login, { throttle = true, retryMs = 250 }: Pacing = {}): GitHub {
  const limits = new Limits();
  const shared = { login, limits, retryMs, fetch: transport(login, limits) };
  const octokit = octokitWith(shared, throttle);
  const requestAtOnce = octokitWith(shared, false).request;
  const paginate = ((route: string, parameters: object) =>
    octokit.paginate(route, { per_page: PAGE_SIZE, ...parameters })) as PaginateInterface;
  return { login, limits, retryMs, request: octokit.request, requestAtOnce, paginate };
}
