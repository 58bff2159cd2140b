import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { userHome } from "../../core/context.ts";
import { OmhError } from "../../core/errors.ts";
import { removeFile } from "../../core/files.ts";
import { shellCommand } from "../../core/text.ts";
import { inHome } from "../../home/layout.ts";
import { runHostProgram } from "../../host/program.ts";
import { type Service, type ServiceProgram, tellManager, WRITTEN_BY_OMH } from "./manager.ts";

const EXIT_SECONDS = 15;
const ASK_AGAIN_MS = 100;

const string = (text: string) =>
  `<string>${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")}</string>`;

function plistText(label: string, { command, variables }: ServiceProgram): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">',
    `<!-- ${WRITTEN_BY_OMH} -->`,
    '<plist version="1.0">',
    "<dict>",
    `  <key>Label</key>${string(label)}`,
    "  <key>ProgramArguments</key>",
    "  <array>",
    ...command.map((word) => `    ${string(word)}`),
    "  </array>",
    "  <key>EnvironmentVariables</key>",
    "  <dict>",
    ...Object.entries(variables).map(([name, value]) => `    <key>${name}</key>${string(value)}`),
    "  </dict>",
    "  <key>RunAtLoad</key><true/>",
    "  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>",
    `  <key>ExitTimeOut</key><integer>${EXIT_SECONDS}</integer>`,
    "  <!-- Running jobs, and the helpers that their gateway needs, outlive a restart. -->",
    "  <key>AbandonProcessGroup</key><true/>",
    `  <key>StandardErrorPath</key>${string(inHome.launchdLog())}`,
    "</dict>",
    "</plist>",
    "",
  ].join("\n");
}

/** An agent of the user's login, since that is where a Mac's engine runs. */
export function launchdService(name: string, uid: number): Service {
  const domain = `gui/${uid}`;
  const target = `${domain}/${name}`;
  const file = join(userHome(), "Library/LaunchAgents", `${name}.plist`);
  const launchctl = (...args: string[]) =>
    tellManager(["launchctl", ...args], "Check that System Settings allows it, under General, Login Items.");
  const isLoaded = async () => (await runHostProgram(["launchctl", "print", target])).code === 0;
  return {
    manager: "launchd",
    name,
    file,
    outputCommand: shellCommand(["tail", inHome.launchdLog()]),
    fileText: (program) => plistText(name, program),
    requireManager: () =>
      tellManager(
        ["launchctl", "print", domain],
        "Log in at the Mac's screen, and run this without sudo. Or do without a service: omh daemon start",
      ),
    // launchd remembers that a label was disabled, and then refuses to load it.
    enable: () => launchctl("enable", target),
    remove: async () => removeFile(file),
    async start() {
      removeFile(inHome.launchdLog());
      await ((await isLoaded()) ? launchctl("kickstart", target) : launchctl("bootstrap", domain, file));
    },
    async stop() {
      if (!(await isLoaded())) return;
      // It can return, even with a failure, while the daemon is still on its way out.
      const { stderr } = await runHostProgram(["launchctl", "bootout", target]);
      const deadline = performance.now() + 2 * EXIT_SECONDS * 1000;
      while (await isLoaded()) {
        if (performance.now() > deadline)
          throw new OmhError("program_failed", `launchd did not stop ${name}`, {
            evidence: stderr,
            remedy: `See why: launchctl print ${target}`,
          });
        await sleep(ASK_AGAIN_MS);
      }
    },
    lifetime: async () => "It starts when you log in, and stops when you log out.",
  };
}
