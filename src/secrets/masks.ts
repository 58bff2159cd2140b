import { join } from "node:path";
import { digest } from "../core/digest.ts";
import type { Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { hostViewOf } from "../git/layout.ts";
import { rawOf, textOf } from "../git/raw.ts";
import { searchCommit } from "./base.ts";
import { updateCheckoutRecord } from "./checkout.ts";
import { type Mask, withNames } from "./masking/marks.ts";
import { credentialsOf, readCheckoutRecord, type Value } from "./masking/record.ts";
import { lastingValuesIn } from "./needles.ts";
import { type Carried, readCarried, recall } from "./record.ts";

/** What the gateway hides from one session's model. */
export interface SessionMasks {
  /** Stands for all that the rest was worked out from. */
  stamp: string;
  /** Every credential that was ever named in this session. A name is kept for as long as the session is. */
  named: Mask[];
  /** Those that are neither cleared nor in the base commit. */
  hidden: Mask[];
  /** The hidden ones that the sandbox was given, and so may be told the names of. */
  given: Mask[];
}

export interface MaskInput {
  baseCommit: string;
  cleared: string[];
  /** The names of the recorded variables that the sandbox can read. A login's tokens may not be among them. */
  variablesInside: string[];
}

const store = jsonStore<SessionMasks>(1, "soon");
const pathOf = (session: Session) => join(session.run, "masks.json");

export const readMasks = (session: Session): SessionMasks | undefined => store.read(pathOf(session));

/** The values that are carried now come first, so that they get the plain names. */
function ownValues(session: Session, { sources, files }: Carried): Value[] {
  const isCurrent = ({ name, digest }: Carried["sources"][number]) => Number(files[name]?.digest === digest);
  return sources
    .toSorted((one, other) => isCurrent(other) - isCurrent(one))
    .map((source) => ({ ...source, bytes: recall(session, source) }))
    .flatMap(lastingValuesIn);
}

/** Brings a session's masks up to date, after its launch has recorded what it carries. */
export async function updateMasks(session: Session, input: MaskInput): Promise<SessionMasks | undefined> {
  const record = readCheckoutRecord(session.repo.key);
  if (!record) return undefined;
  const { baseCommit, cleared, variablesInside } = input;
  const [carried, before] = [readCarried(session), readMasks(session)];
  const stamp = digest(JSON.stringify([input, record.seen, carried.sources]));
  if (before?.stamp === stamp) return before;

  const credentials = credentialsOf({ ...record, cleared });
  const texts = new Set(credentials.map(({ text }) => text));
  const own = ownValues(session, carried).filter(({ text, isCredential }) => isCredential && texts.has(text));
  const named = withNames(before?.named ?? [], [...own, ...credentials]);
  const wanted = named.filter(({ text }) => texts.has(rawOf(text)));
  // A login's tokens are in no commit, and a search after each renewal would slow the next launch.
  const isInside = ({ kind, source }: Value) => kind === "file" || variablesInside.includes(source);
  const sought = [...new Set(credentials.filter(isInside).map(({ text }) => textOf(text)))];
  const base = await searchCommit(hostViewOf(session), baseCommit, sought, record.base);
  const held = new Set(base.held);
  const hidden = wanted.filter(({ text }) => !held.has(digest(text)));
  const inside = new Set(own.filter(isInside).map(({ text }) => text));
  const masks = { stamp, named, hidden, given: hidden.filter(({ text }) => inside.has(rawOf(text))) };
  await updateCheckoutRecord(session.repo, ({ marks }) => ({
    // A seat carries nothing, and its base may be a stranger's commit.
    ...(own.length > 0 && { base }),
    cleared,
    marks: [...new Set([...marks, ...hidden.map(({ name }) => name)])],
  }));
  store.write(pathOf(session), masks);
  return masks;
}
