import { ignored } from "../core/debug.ts";
import { digest } from "../core/digest.ts";
import { isOmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo, Session } from "../core/session.ts";
import { inHome } from "../home/layout.ts";
import { withLock } from "../home/lock.ts";
import { sessionsListedIn } from "../home/sessions.ts";
import {
  type CheckoutRecord,
  readCheckoutRecord,
  type Value,
  writeCheckoutRecord,
} from "./masking/record.ts";
import { lastingValuesIn } from "./needles.ts";
import { type Held, readCarried, recall, type Source } from "./record.ts";

/** Of credentials, and of other values. Every command that prints reads them. */
const MOST_VALUES = 5000;
/** Of its earlier values. A login's tokens change every few hours, and the old ones are dead. */
const MOST_OF_A_VARIABLE = 50;

const idOf = (source: Source) => digest(`${source.name} ${source.digest}`);

export function updateCheckoutRecord(
  { key }: Repo,
  change: (record: CheckoutRecord) => Partial<CheckoutRecord>,
): Promise<void> {
  return withLock(`secrets-${key}`, async () => {
    const record = readCheckoutRecord(key) ?? { values: [], seen: [], cleared: [], marks: [] };
    writeCheckoutRecord(key, { ...record, ...change(record) });
  });
}

/** Each value once for each place that had it, the new ones first, and no more than the limits allow. */
function merged(news: Value[], earlier: Value[], reporter: Reporter): Value[] {
  const room = new Map(
    news.flatMap(({ kind, source }) => (kind === "variable" ? [[source, MOST_OF_A_VARIABLE]] : [])),
  );
  const recent = earlier.filter(({ source }) => {
    const left = room.get(source);
    if (left) room.set(source, left - 1);
    return left !== 0;
  });
  const placeOf = ({ source, key, text, isCredential }: Value) =>
    JSON.stringify([source, key, text, isCredential]);
  const values = [...new Map([...news, ...recent].map((value) => [placeOf(value), value])).values()];
  const credentials = values.filter(({ isCredential }) => isCredential);
  const others = values.filter(({ isCredential }) => !isCredential);
  const dropped = credentials[MOST_VALUES];
  if (dropped)
    reporter.warn(
      `omh masks at most ${MOST_VALUES} credentials, so not all of those in ${dropped.source}. Carry less: omh repo set carry_in`,
    );
  return [...credentials.slice(0, MOST_VALUES), ...others.slice(0, MOST_VALUES)];
}

function unseenIn(session: Session, seen: Set<string>): (Held & Source)[] {
  const unseen = readCarried(session).sources.filter((source) => !seen.has(idOf(source)));
  return unseen.toReversed().map((source) => ({ ...source, bytes: recall(session, source) }));
}

/** Sessions from before the checkout had a record. One that has lost its own says so when it is scanned. */
function unseenInOthers({ repo, uid }: Session): (Held & Source)[] {
  const others = sessionsListedIn(repo, inHome.run(repo.key)).filter((other) => other.uid !== uid);
  return others.flatMap((other) => {
    try {
      return unseenIn(other, new Set());
    } catch (error) {
      if (!isOmhError(error)) throw error;
      ignored(error);
      return [];
    }
  });
}

/** Adds what a session was given to its checkout's record. It writes nothing unless there is something new. */
export async function recordForCheckout(session: Session, reporter: Reporter): Promise<void> {
  const before = readCheckoutRecord(session.repo.key);
  const own = unseenIn(session, new Set(before?.seen));
  if (own.length === 0) return;
  const news = [...own, ...(before ? [] : unseenInOthers(session))];
  const values = news.sort((one, other) => one.bytes.length - other.bytes.length).flatMap(lastingValuesIn);
  await updateCheckoutRecord(session.repo, (record) => ({
    values: merged(values, record.values, reporter),
    seen: [...new Set([...news.map(idOf), ...record.seen])].slice(0, MOST_VALUES),
  }));
}
