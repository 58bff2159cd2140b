import { spawn } from "node:child_process";
import { once } from "node:events";
import { context } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import { shellCommand } from "../core/text.ts";
import type { Stage } from "../demo/demo.ts";
import { wrapped } from "./facts.ts";
import type { Output } from "./output.ts";

export function demoStage(out: Output): Stage {
  const type = (command: string[]) => out.line(`\n${out.paint("bold", `$ ${shellCommand(command)}`)}`);
  return {
    type,
    explain: (text) =>
      out.line(["", ...wrapped(out, text, 2).map((line) => out.paint("cyan", `# ${line}`))].join("\n")),
    agent: (kind, text) =>
      out.line(
        kind === "says" ? out.paint("reset", `● ${text}`) : out.paint("dim", text.replace(/^/gm, "  > ")),
      ),
    async run(command, cwd, quiet) {
      if (!quiet) type(command);
      const [file = "", ...args] =
        command[0] === "omh" ? [process.execPath, shipped("dist", "omh.cjs"), ...command.slice(1)] : command;
      const inherited = Object.entries(context().env).filter(([name]) => !name.startsWith("GIT_"));
      const env = { ...Object.fromEntries(inherited), ...(out.color ? {} : { NO_COLOR: "1" }) };
      const [code] = await once(
        spawn(file, args, { cwd, env, stdio: ["ignore", "inherit", "inherit"] }),
        "exit",
      );
      if (code !== 0)
        throw new OmhError("program_failed", `${shellCommand(command)} failed`, {
          remedy: "Check this machine: omh doctor claude",
        });
    },
  };
}
