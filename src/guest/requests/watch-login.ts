import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessThrown } from "../../core/errors.ts";

/** images/guest/login/xdg-open adds a line to it for each page. */
const OPENED_PAGES = "/tmp/omh-login-addresses";
const POLL_MS = 100;
const LISTENING = /^ *\d+: \w+:(\w{4}) \w+:\w{4} 0A /gm;

const textOf = (file: string) => unlessThrown(() => readFileSync(file, "utf8")) ?? "";

function listeningPorts(): number[] {
  const tables = textOf("/proc/net/tcp") + textOf("/proc/net/tcp6");
  return [...tables.matchAll(LISTENING)].map(([, port = ""]) => Number.parseInt(port, 16));
}

export async function watchLogin(): Promise<undefined> {
  const say = (line: string | number) => process.stdout.write(`${line}\n`);
  const ports = new Set(listeningPorts());
  let pagesSaid = 0;
  say("ready");
  for (process.stdin.resume(); !process.stdin.readableEnded; await sleep(POLL_MS)) {
    const pages = textOf(OPENED_PAGES).split("\n").slice(pagesSaid, -1);
    pagesSaid += pages.length;
    for (const page of pages) say(page);
    for (const port of listeningPorts()) {
      if (!ports.has(port)) say(port);
      ports.add(port);
    }
  }
}
