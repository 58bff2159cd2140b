// port-keeper TASK: the process that stays for as long as ports are forwarded. It has a bundle of its own, since
// the commands' would cost it half as much memory again.
import { keepPorts, type PortTask } from "../access/ports/keeper.ts";
import { maskDebugLinesWith } from "../core/debug.ts";
import { serveInBackground } from "../home/background.ts";
import { mask } from "../secrets/masking/mask.ts";

maskDebugLinesWith(mask);
const task: PortTask = JSON.parse(process.argv[2] ?? "");
serveInBackground((ready) => keepPorts(task, () => ready(true))).then(() => process.exit());
