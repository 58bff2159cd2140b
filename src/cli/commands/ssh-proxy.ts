import { serveSsh, sessionOfAlias } from "../../access/ssh/server.ts";
import { printable } from "../../core/text.ts";
import { type DefineCommand, explain } from "../command.ts";

const sshProxy: DefineCommand = (command, cli) => {
  explain(command, "Carry one SSH connection into a session; ssh runs this itself", "omh s attach")
    .argument("<alias>", "the session's alias, as omh s attach prints it")
    .action(async (alias: string) => {
      const session = sessionOfAlias(alias);
      if (cli.dryRun) return cli.out.answer({ id: session.id }, () => `would connect to ${session.id}`);
      const server = await serveSsh(session, cli.reporter);
      process.stdin.pipe(server.stdin);
      server.stdout.pipe(process.stdout);
      server.stderr.on("data", (chunk) => process.stderr.write(printable(`${chunk}`.replaceAll("\r", ""))));
      process.exitCode = await server.exitCode();
      process.stdin.destroy();
    });
};

export default sshProxy;
