import { accountNames } from "../accounts/store.ts";
import type { Repo } from "../core/session.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { omhHome } from "../home/layout.ts";
import { sessionsOf } from "../home/sessions.ts";
import { loadBaseSet } from "../profile/base-set.ts";
import { loadProfile } from "../profile/profile.ts";
import { type DataState, dataStates, omhVersion, readInstalled } from "../profile/shipped-data.ts";
import { catalogueRows, type EntryRow } from "../profile/views.ts";
import { catalogueOf } from "../session/catalogue.ts";
import { readRecord } from "../session/records.ts";
import { detectToolchain } from "../toolchain/toolchain.ts";

export interface DataFile {
  name: string;
  path: string;
  state: DataState;
}

export interface Inventory {
  version: string;
  home: string;
  /** The omh that last ran `init` or `upgrade`. */
  initialisedBy: string | null;
  baseSet: string;
  harnesses: (DataFile & { version: string; accounts: string[] })[];
  editors: DataFile[];
  stacks: DataFile[];
  features: string[];
  catalogue: EntryRow[];
  checkout: {
    root: string;
    stacks: string[];
    sessions: { id: string; harness: string | undefined }[];
  } | null;
}

/** What omh has on this machine. It reads files only, so it works with no engine. */
export function takeInventory(repo: Repo | undefined): Inventory {
  const { features, settings } = loadProfile(repo);
  const checkout = repo && {
    root: repo.root,
    stacks: detectToolchain(repo, settings).stacks,
    sessions: sessionsOf(repo).map((session) => ({ id: session.id, harness: readRecord(session)?.harness })),
  };
  return {
    version: omhVersion(),
    home: omhHome(),
    initialisedBy: readInstalled()?.version ?? null,
    baseSet: loadBaseSet().version,
    harnesses: dataStates("adapters").map((file) => ({
      ...file,
      version: loadAdapter(file.name).version,
      accounts: accountNames(file.name),
    })),
    editors: dataStates("editors"),
    stacks: dataStates("stacks"),
    features,
    catalogue: catalogueRows(repo, catalogueOf(repo)),
    checkout: checkout ?? null,
  };
}
