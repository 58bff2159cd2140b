import { ignored } from "../core/debug.ts";
import { listNames } from "../core/files.ts";
import type { Repo } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { inHome, type Place } from "./layout.ts";

/** The registry of checkouts. It alone knows where one is, and every other store holds the checkout's key. */

interface Entry extends Repo {
  /** When it came to this path from another. */
  movedAt?: string | undefined;
}

/** Format 2 keeps 0.1.0, which cannot see a session with a unique id, from pruning its checkout. */
const FORMAT = 2;

const entries = jsonStore<Entry>(FORMAT, "soon");
const pathOf = (key: string) => inHome.checkouts(`${key}.json`);

export const isCheckoutKey = (word: string): boolean => /^[a-z0-9-]+-[0-9a-f]{8}$/.test(word);

/** The checkouts that have an entry in this place. */
export const keysIn = (place: Place): string[] =>
  listNames(inHome[place]())
    .map((name) => name.replace(/\.json$/, ""))
    .filter(isCheckoutKey);

export function registeredCheckout(key: string): Repo | undefined {
  const entry = entries.read(pathOf(key));
  return entry && { root: entry.root, commonDir: entry.commonDir, key };
}

/** Stands for a checkout whose place is not known. Nothing is ever at its path. */
export function unplacedCheckout(key: string): Repo {
  return { root: inHome.checkouts(key), commonDir: inHome.checkouts(key, ".git"), key };
}

export const isPlaced = ({ key, root }: Repo): boolean => root !== unplacedCheckout(key).root;

/** For a look at many checkouts, which one damaged entry must not stop. */
function readableEntry(key: string): Entry | undefined {
  try {
    return entries.read(pathOf(key));
  } catch (error) {
    return ignored(error);
  }
}

/** The checkout with this key, unplaced if the registry cannot say where it is. */
export function checkoutWithKey(key: string): Repo {
  const { root, commonDir } = readableEntry(key) ?? unplacedCheckout(key);
  return { root, commonDir, key };
}

/**
 * The key of the checkout that came to this git directory last. `pathKey` is what the path itself gives: format 1 did
 * not date a move, but any other key came later than that one.
 */
export function keyRegisteredAt(commonDir: string, pathKey: string): string | undefined {
  const arrival = ({ key, movedAt }: Entry) => (movedAt ? Date.parse(movedAt) : Number(key !== pathKey));
  return keysIn("checkouts")
    .flatMap((key) => readableEntry(key) ?? [])
    .filter((entry) => entry.commonDir === commonDir)
    .sort((one, other) => arrival(one) - arrival(other))
    .at(-1)?.key;
}

/** Comes before a store first names a checkout. It never undoes a move that the caller has yet to hear of. */
export function registerCheckout(repo: Repo): void {
  const { root, commonDir, key } = repo;
  const known = entries.readWithFormat(pathOf(key));
  if (!isPlaced(repo) || (known && known.commonDir !== commonDir)) return;
  if (known?.root !== root || known.format < FORMAT)
    entries.write(pathOf(key), { root, commonDir, key, movedAt: known?.movedAt });
}

export function registerMove({ root, commonDir, key }: Repo, movedAt: string): void {
  entries.write(pathOf(key), { root, commonDir, key, movedAt });
}
