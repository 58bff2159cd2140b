import { Option } from "commander";
import {
  closePorts,
  forwardPorts,
  type OpenPort,
  openDeclaredPorts,
  reportedPorts,
} from "../../access/ports/ports.ts";
import { UsageError } from "../../core/errors.ts";
import { table } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";

interface Options {
  at?: string;
  close?: true;
  declared?: true;
}

function portNumber(word: string): number {
  if (/^[1-9]\d*$/.test(word) && Number(word) <= 65_535) return Number(word);
  throw new UsageError(`${word} is not a port`, "Give a number from 1 to 65535: omh s port 3000 --at 8080");
}

const rows = (ports: OpenPort[]) => table(ports.map(({ port, url }) => [`${port}`, url]));

const port: DefineCommand = (command, cli) => {
  explain(
    command,
    "Reach a port of the sandbox on your loopback, or list those that are forwarded",
    "omh s port 3000",
    "omh s02 port 5432 --at 15432",
    "omh s port --close 3000",
  )
    .argument("[port...]", "ports in the sandbox")
    .option("--at <port>", "the port on this machine; by default the same one, or the next that is free")
    .option("--close", "stop forwarding these ports, or all of them")
    .addOption(new Option("--declared").hideHelp())
    .action(async (words: string[], options: Options) => {
      const wanted = [...new Set(words.map(portNumber))];
      const at = options.at === undefined ? undefined : portNumber(options.at);
      if (at && wanted.length !== 1) {
        throw new UsageError("--at goes with exactly one port", "For example: omh s port 3000 --at 8080");
      }
      const session = cli.session();
      if (options.declared) return openDeclaredPorts(session, wanted);
      if (options.close) {
        const closed = await closePorts(session, wanted, cli.dryRun);
        const verb = cli.dryRun ? "would close" : "closed";
        return cli.out.answer({ closed }, () =>
          closed.map(({ port, url }) => `${verb} ${url} (port ${port})`),
        );
      }
      if (wanted.length === 0) {
        const ports = await reportedPorts(session);
        if (ports.length === 0) cli.reporter.notice(`nothing is forwarded. Try: omh ${session.id} port 3000`);
        return cli.out.answer({ ports }, () => rows(ports));
      }
      if (cli.dryRun) {
        return cli.out.answer({ wouldForward: wanted }, () => `would forward ${wanted.join(", ")}`);
      }
      const ports = await forwardPorts(session, wanted, at, cli.reporter);
      cli.out.answer({ ports }, () => (ports.length === 1 ? ports.map(({ url }) => url) : rows(ports)));
    });
};

export default port;
