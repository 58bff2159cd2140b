import { existsSync } from "node:fs";
import { type Browser, chromium } from "playwright-core";
import { findProgram, installFromDebian } from "./programs.ts";

const findChromium = () =>
  findProgram("chromium", "chromium-browser", "google-chrome") ??
  ["/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"].find(existsSync);

/** The machine's Chromium, with its background traffic off. Debian's is installed if there is none. */
export async function launchBrowser(): Promise<Browser> {
  if (!findChromium()) await installFromDebian("chromium", "fonts-dejavu-core");
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath: findChromium(), args });
}
