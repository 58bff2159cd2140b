/** What images/guest/graph does with the index. It runs on codegraph's own Node, which has SQLite. */
import { callTool } from "../../graph/guest/codegraph.ts";
import { update } from "../../graph/guest/update.ts";
import { view } from "../../graph/guest/view.ts";

const [verb, first = "", second = ""] = process.argv.slice(2);

if (verb === "update") await update(first, second);
else if (verb === "ask") process.stdout.write(`${await callTool(first, JSON.parse(second))}\n`);
else if (verb === "view") await view(first);
else {
  await update(first);
  process.stdout.write(`${await callTool("codegraph_callers", { symbol: "callee" })}\n`);
}
