import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startModel } from "../../src/guest/model/server.ts";
import { freePort } from "../support/free-port.ts";
import { GitHubStandIn } from "../support/github/stand-in.ts";
import type { World } from "../support/world.ts";
import { median, ms, timed, withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";

const ROUNDS = 9;
const POLL_MS = 2000;
const SECRET = "made-up-webhook-secret";

async function until(isDone: () => boolean): Promise<void> {
  const deadline = Date.now() + 600_000;
  while (!isDone()) {
    if (Date.now() > deadline) throw new Error("the review never got that far");
    await sleep(10);
  }
}

/** The sandbox makes this folder as it starts the harness's process. */
function hasStarted({ home }: World, job: string): boolean {
  const below = (folder: string) =>
    existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
  return below(join(home, "run"))
    .flatMap(below)
    .some((session) => existsSync(join(session, "activity/jobs", `${job}-1`, "started")));
}

export default function (): Promise<string[][]> {
  return withWorld(SMALL, async (world) => {
    const model = await startModel([{ say: '{"omh_result":{"decision":"approved","summary":"Good."}}' }]);
    const [hub, port] = [await new GitHubStandIn().start(), await freePort()];
    const credentials = {
      ANTHROPIC_API_KEY: "made-up",
      ANTHROPIC_BASE_URL: model.url,
      OMH_WEBHOOK_SECRET: SECRET,
    };
    Object.assign(world.env, hub.env, credentials);
    const hosted = hub.addRepo("acme/app", world.repo);
    world.write(join(world.home, "settings.toml"), `[daemon]\nwebhook_port = ${port}\n`);
    await world.ok(["agent", "start", "ada", "--runtime", "claude"]);
    await world.ok(["agent", "start", "reviewer", "--runtime", "claude", "--policy", "read-only"]);
    await world.ok(["watch", "add", "acme/app"]);
    await world.ok(["daemon", "start"]);

    const polls = () => hub.requests.filter((request) => request.includes("/issues/comments?")).length;
    /** A new pull request, whose head the checkout has yet to fetch, is commented on `phase` of the way between two polls. */
    async function review(phase: number, byWebhook: boolean): Promise<number> {
      const { number } = hosted.openPull(`change-${hosted.pulls.length}`);
      const before = polls();
      await until(() => polls() > before);
      await sleep(phase * POLL_MS);
      const time = await timed(async () => {
        const comment = hosted.comment(number, "@reviewer review");
        if (byWebhook) await hub.deliver(port, SECRET, hosted, comment);
        await until(() => hasStarted(world, `j${number}`) || hosted.replies(number).length > 0);
      });
      await until(() => hosted.replies(number).length > 0);
      if (!hosted.replies(number)[0].includes("`approved`")) throw new Error(hosted.replies(number)[0]);
      return time;
    }

    try {
      await review(0, false);
      const [polled, pushed]: number[][] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        polled.push(await review((round + 0.5) / ROUNDS, false));
        pushed.push(await review(0, true));
      }
      return [
        ["Comment to harness started in a seat, by polling", ms(median(polled)), "2000 ms"],
        ["Comment to harness started in a seat, by webhook", ms(median(pushed)), "1000 ms"],
      ];
    } finally {
      await world.ok(["daemon", "stop"]);
      hub.stop();
      await model.close();
    }
  });
}
