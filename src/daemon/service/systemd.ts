import { join } from "node:path";
import { context, userHome } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { removeFile } from "../../core/files.ts";
import { runHostProgram } from "../../host/program.ts";
import { type Service, type ServiceProgram, tellManager, WRITTEN_BY_OMH } from "./manager.ts";

/** systemd reads C's escapes inside quotes, and expands `%` everywhere. */
const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;

/** In a command it expands `$` too. */
const argument = (text: string) => quoted(text).replaceAll("$", () => "$$");

/** systemd refuses a program whose own path has a quote in it, but not such an argument. */
const EXEC = ["/bin/sh", "-c", 'exec "$@"', "omh"];

function unitText({ command, variables }: ServiceProgram, isRoot: boolean): string {
  return [
    `# ${WRITTEN_BY_OMH}`,
    "[Unit]",
    "Description=omh jobs",
    ...(isRoot ? ["Wants=network-online.target", "After=network-online.target docker.service"] : []),
    "",
    "[Service]",
    `ExecStart=${[...EXEC, ...command].map(argument).join(" ")}`,
    "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'",
    ...Object.entries(variables).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
    "SyslogIdentifier=omh",
    "Restart=on-failure",
    "RestartSec=5",
    "TimeoutStopSec=15",
    "# Running jobs, and the helpers that their gateway needs, outlive a restart.",
    "KillMode=process",
    "",
    "[Install]",
    `WantedBy=${isRoot ? "multi-user" : "default"}.target`,
    "",
  ].join("\n");
}

function withoutSystemd(): string {
  const fix = context().env.WSL_DISTRO_NAME
    ? "Set systemd=true under [boot] in /etc/wsl.conf, and restart WSL"
    : "Run this in a login of your own, not under su or sudo, on a machine that runs systemd";
  return `${fix}. Or do without a service: omh daemon start`;
}

/** Root's is a unit of the system, and anybody else's a unit of their own manager. */
export function systemdService(name: string, uid: number): Service {
  const isRoot = uid === 0;
  const scope = isRoot ? [] : ["--user"];
  const unit = `${name}.service`;
  const file = join(isRoot ? "/etc/systemd/system" : join(userHome(), ".config/systemd/user"), unit);
  const systemctl = (...args: string[]) =>
    tellManager(
      ["systemctl", ...scope, ...args],
      `See why: ${["systemctl", ...scope, "status", name].join(" ")}`,
    );
  return {
    manager: "systemd",
    name,
    file,
    outputCommand: ["journalctl", ...scope, "-u", name].join(" "),
    fileText: (program) => unitText(program, isRoot),
    requireManager: () =>
      tellManager(["systemctl", ...scope, "show", "--property=Version"], withoutSystemd()),
    async enable() {
      // By its path, so that a manager with another XDG_CONFIG_HOME links to it.
      await systemctl("enable", file);
      await systemctl("daemon-reload");
    },
    async remove() {
      await systemctl("disable", unit);
      removeFile(file);
      await systemctl("daemon-reload");
    },
    start: () => systemctl("start", unit),
    stop: () => systemctl("stop", unit),
    async lifetime() {
      const asking = ["loginctl", "show-user", `${uid}`, "--property=Linger"];
      const lingers = isRoot || (await runHostProgram(asking).catch(ignored))?.stdout.trim() === "Linger=yes";
      return lingers
        ? "It starts at boot."
        : "It starts when you log in. To keep it running while you are logged out: loginctl enable-linger";
    },
  };
}
