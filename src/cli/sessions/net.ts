import { printableLine, shellCommand } from "../../core/text.ts";
import type { TrafficRow } from "../../gateway/guest/grant.ts";
import { UNLISTED } from "../../gateway/guest/refusal.ts";
import { blockedHosts, readTraffic } from "../../gateway/traffic.ts";
import { mask } from "../../secrets/masking/mask.ts";
import type { Output } from "../../ui/output.ts";
import { headed } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";

const HEADINGS = ["HOST", "VERDICT", "TIMES", "LAST", "WHY"];
const COLORS = { allowed: "green", blocked: "red", failed: "yellow", masked: "cyan" } as const;
const MAX_SUGGESTED = 5;

function cellsOf(out: Output, { host, port, verdict, count, last, why }: TrafficRow): string[] {
  const when = new Date(last);
  const isToday = when.toDateString() === new Date().toDateString();
  return [
    printableLine(port === 443 ? host : `${host}:${port}`),
    out.paint(COLORS[verdict], verdict),
    `${count}`,
    isToday ? when.toTimeString().slice(0, 8) : when.toDateString().slice(4, 10),
    printableLine(why),
  ];
}

const net: DefineCommand = (command, cli) => {
  explain(
    command,
    "List the hosts that a session reached, and those it was refused",
    "omh s net",
    "omh s02 net",
  ).action(() => {
    const [{ out }, session] = [cli, cli.session()];
    const hosts = readTraffic(session);
    const unlisted = blockedHosts(
      session,
      hosts.filter(({ why }) => why === UNLISTED || why === "listed"),
    );
    const advice = unlisted
      .filter((host) => !mask(host).includes("[secret]"))
      .slice(0, MAX_SUGGESTED)
      .map((host) => `  ${shellCommand(["omh", "allow", host])}`);
    out.answer({ session: session.id, hosts, blocked: blockedHosts(session, hosts) }, () =>
      hosts.length === 0
        ? `${session.id} has made no requests`
        : [
            ...headed(
              out,
              HEADINGS,
              hosts.map((row) => cellsOf(out, row)),
            ),
            ...(advice.length > 0
              ? ["", "A listed host can be sent your code. To list one that you trust:", ...advice]
              : []),
          ],
    );
  });
};

export default net;
