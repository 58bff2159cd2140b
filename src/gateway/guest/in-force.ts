import { jsonStore } from "../../core/store.ts";
import { complain } from "./complain.ts";

/** Beside the traffic files. The gateway says there which `allow_hosts` it is applying, by the name of each grant. */
export const IN_FORCE_FILE = "in-force";

type Lists = Record<string, string[]>;

export const inForceStore = jsonStore<{ lists: Lists }>(1);

/** Returns what writes the lists to `path`, whenever they differ from the last that it wrote. */
export function inForceWriter(path: string): (lists: Lists) => void {
  let written: string | undefined;
  return (lists) => {
    if (JSON.stringify(lists) === written) return;
    written = JSON.stringify(lists);
    // A full disk must not take the network down with it.
    try {
      inForceStore.write(path, { lists });
    } catch (error) {
      complain(error);
    }
  };
}
