import { createInterface } from "node:readline";
import { openInBrowser } from "../../core/browser.ts";
import { messageOf } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import { call } from "../../sandbox/call.ts";
import { type Forward, forwardPort } from "../../sandbox/forward.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";

const TOOLS = `${GUEST.bin}/login`;
const MOST_REQUESTS = 20;

/** A command whose browser is omh's. Some harnesses look for a display before they try one. */
export function browsing(command: string[]): string[] {
  const script = `PATH=${TOOLS}:$PATH BROWSER=${TOOLS}/xdg-open DISPLAY=:0 exec "$@"`;
  return ["sh", "-c", script, "login", ...command];
}

function parsed(text: string | null): URL | undefined {
  return text && URL.canParse(text) ? new URL(text) : undefined;
}

const isLoopback = ({ protocol, hostname }: URL) =>
  protocol === "http:" && ["localhost", "127.0.0.1", "[::1]"].includes(hostname);

/** The page that a sandbox asked for and the port that it will call back on. Nothing but a web page is opened. */
export function pageToOpen(text: string): { address: string; port?: number } | undefined {
  const page = parsed(text);
  if (!page || !(page.protocol === "https:" || isLoopback(page))) return undefined;
  const callback = parsed(page.searchParams.get("redirect_uri"));
  return {
    address: page.href,
    port: callback?.port && isLoopback(callback) ? Number(callback.port) : undefined,
  };
}

/** While `work` runs, pages that the sandbox opens appear in the user's browser, and their callbacks get in. */
export async function withBrowser<T>(
  sandbox: Sandbox,
  reporter: Reporter,
  work: () => Promise<T>,
): Promise<T> {
  const follower = await call(guestOf(sandbox), "watchLogin", {});
  follower.stderr.resume();
  const forwards = new Map<number, Forward | undefined>();
  const forward = async (port: number) => {
    if (!forwards.get(port))
      forwards.set(port, await forwardPort(sandbox.engine, sandbox.session, port, port));
    return forwards.get(port);
  };
  const serve = async (line: string) => {
    // Some harnesses only show the address, and wait on a port.
    if (/^\d{1,5}$/.test(line) && Number(line) < 65_536) await forward(Number(line));
    const page = pageToOpen(line);
    if (!page) return;
    // The callback carries the login's code, which must not go to whatever else has that port.
    if (!page.port || (await forward(page.port))) openInBrowser(page.address);
    else reporter.warn(`the login needs port ${page.port}, which is in use. Free it, then log in again.`);
  };
  const lines = createInterface({ input: follower.stdout })[Symbol.asyncIterator]();
  await lines.next();
  const opening = (async () => {
    let count = 0;
    for await (const line of lines) if (++count <= MOST_REQUESTS) await serve(line);
  })().catch((error) => reporter.warn(messageOf(error)));
  try {
    return await work();
  } finally {
    follower.close();
    await opening;
    for (const forward of forwards.values()) forward?.close();
  }
}
