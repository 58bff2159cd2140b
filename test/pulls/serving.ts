// The daemon's pull request work as a process of its own, with no workers and no second between writes.
import { connectGitHub } from "../../src/github/connect.ts";
import { openStore } from "../../src/jobs/store/database.ts";
import { servePulls } from "../../src/pulls/serve.ts";

const settings = { workers: 0, poll: "1s", watch_issues: false, webhook_port: Number(process.argv[2]) };
const { signal } = new AbortController();
openStore().then((store) =>
  servePulls({ store, settings, scope: { workers: 0 }, signal, log: console.log }, (api) =>
    connectGitHub(api, process.env, { throttle: false, retryMs: 5 }),
  ),
);
