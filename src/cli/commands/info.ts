import { type DataFile, type Inventory, takeInventory } from "../../init/inventory.ts";
import { factLines } from "../../ui/facts.ts";
import { entryLines, shortPath } from "../../ui/settings.ts";
import { type DefineCommand, explain } from "../command.ts";

const listed = (items: string[]) => items.join(", ") || "none";
const marked = ({ state }: DataFile, label: string) => (state === "shipped" ? label : `${label} (${state})`);
const names = (files: DataFile[]) => listed(files.map((file) => marked(file, file.name)));

function rowsOf(inventory: Inventory): string[][] {
  const { version, initialisedBy, checkout } = inventory;
  const isBehind = initialisedBy !== null && initialisedBy !== version;
  const here = checkout && [
    ["checkout", checkout.root],
    ["detected", listed(checkout.stacks)],
    ["sessions", listed(checkout.sessions.map(({ id, harness }) => `${id} ${harness}`))],
  ];
  return [
    ["omh", `${version}, base set ${inventory.baseSet}`],
    ["home", shortPath(inventory.home) + (isBehind ? ` (set up by ${initialisedBy}; run omh upgrade)` : "")],
    ["harnesses", listed(inventory.harnesses.map((file) => marked(file, `${file.name} ${file.version}`)))],
    [
      "accounts",
      listed(
        inventory.harnesses.flatMap(({ name, accounts }) => accounts.map((account) => `${name}/${account}`)),
      ),
    ],
    ["editors", names(inventory.editors)],
    ["stacks", names(inventory.stacks)],
    ["features", listed(inventory.features)],
    ...(here ?? []),
  ];
}

const info: DefineCommand = (command, cli) => {
  explain(
    command,
    "List what omh has here: harnesses, stacks, your catalogue and sessions",
    "omh info",
  ).action(() => {
    const inventory = takeInventory(cli.repoIfAny());
    cli.out.answer(inventory, () => [
      ...factLines(cli.out, rowsOf(inventory)),
      "",
      ...entryLines(cli.out, inventory.catalogue),
    ]);
  });
};

export default info;
