import { spawn } from "node:child_process";
import { context } from "./context.ts";
import { ignored } from "./debug.ts";

/** With no browser to start it does nothing, so the address must be shown to the user as well. */
export function openInBrowser(address: string): void {
  const usual =
    context().platform === "darwin" ? "open" : context().env.WSL_DISTRO_NAME ? "wslview" : "xdg-open";
  spawn(context().env.BROWSER || usual, [address], { env: context().env, stdio: "ignore", detached: true })
    .on("error", ignored)
    .unref();
}
