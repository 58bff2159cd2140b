import { keyHandlers } from "../launcher/keys.ts";
import type { Launcher } from "../launcher/launcher.ts";
import { type OpenScreen, openScreen } from "./components/open-screen.tsx";
import { useKeystrokes } from "./components/terminal.tsx";
import { JobsPage } from "./launcher/jobs-page.tsx";
import { SessionsPage } from "./launcher/sessions-page.tsx";

export function LauncherScreen({ launcher }: { launcher: Launcher }) {
  useKeystrokes(() => keyHandlers(launcher));
  const { jobs } = launcher;
  return jobs ? <JobsPage launcher={launcher} feed={jobs.feed} /> : <SessionsPage launcher={launcher} />;
}

export function openLauncher(launcher: Launcher): OpenScreen {
  return openScreen(() => <LauncherScreen launcher={launcher} />, launcher.host.color);
}
