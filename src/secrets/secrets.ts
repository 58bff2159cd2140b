import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { ignored } from "../core/debug.ts";
import { isOmhError } from "../core/errors.ts";
import type { Repo, Session } from "../core/session.ts";
import { hashNameOf } from "../git/objects.ts";
import { bytesOf, isUnder, rawOf, underAny } from "../git/raw.ts";
import { isWord } from "./masking/forms.ts";
import { markFor, nameFor, withNames } from "./masking/marks.ts";
import { Masker } from "./masking/masker.ts";
import { type CheckoutRecord, isCleared, readCheckoutRecord, type Value } from "./masking/record.ts";
import { Matcher } from "./matcher.ts";
import { needlesOf, valuesIn } from "./needles.ts";
import { listOriginals } from "./originals.ts";
import { type Carried, type Held, nothingCarried, readCarried, recall } from "./record.ts";

/** Where some bytes came from, in words that give nothing away. */
export interface Origin {
  what: string;
  /** What to put in `scan_ignore` if they are no secret. */
  clearedBy: string;
}

/** The checkout's files as they are now, in case one was rotated and then pasted in by hand. */
function presentOriginals(repo: Repo, entries: readonly string[], tracked: string[]): Held[] {
  try {
    const untracked = listOriginals(repo.root, entries).files.filter(({ path }) => !tracked.includes(path));
    return untracked.map(({ path, file }) => ({ name: path, kind: "file", bytes: readFileSync(file) }));
  } catch (error) {
    // What a launch would refuse to carry has not reached the sandbox.
    if (!isOmhError(error)) throw error;
    ignored(error);
    return [];
  }
}

function heldBy(session: Session, { sources, entries, tracked }: Carried): Held[] {
  const recorded = sources.map((source) => ({ ...source, bytes: recall(session, source) }));
  const isNew = ({ bytes }: Held) => !recorded.some((held) => held.bytes.equals(bytes));
  return [...recorded, ...presentOriginals(session.repo, entries, tracked).filter(isNew)];
}

const heldValues = (variables: Record<string, string>): Held[] =>
  Object.entries(variables).map(([name, value]) => ({ name, kind: "variable", bytes: Buffer.from(value) }));

/** Everything that must not leave a session, whichever of the checkout's sessions was given it. */
export function secretsOf(
  session: Session,
  cleared: readonly string[],
  givenSince: Record<string, string> = {},
): Secrets {
  const carried = readCarried(session);
  const held = [...heldBy(session, carried), ...heldValues(givenSince)];
  return new Secrets(held, cleared, carried, readCheckoutRecord(session.repo.key));
}

/** Everything that a checkout's sessions were given, or would be given now. */
export function secretsOfRepo(
  repo: Repo,
  sessions: Session[],
  settings: { carry_in: readonly string[]; scan_ignore: readonly string[] },
  variables: Record<string, string>,
): Secrets {
  const held = [
    ...sessions.flatMap((session) => heldBy(session, readCarried(session))),
    ...presentOriginals(repo, settings.carry_in, []),
    ...heldValues(variables),
  ];
  return new Secrets(held, settings.scan_ignore, nothingCarried(), readCheckoutRecord(repo.key));
}

function originOf({ source, kind, key }: Value): Origin {
  if (kind === "variable") return { what: `the value of $${source}`, clearedBy: source };
  return { what: key ? `the value of ${key} from ${source}` : `part of ${source}`, clearedBy: key ?? source };
}

export class Secrets {
  readonly origins = new Map<string, Origin>();
  /** What the gateway may have shown this checkout's agents in place of a value, such as `[secret:API_KEY]`. */
  readonly marks: Set<string>;
  /** The values that are clearly credentials. */
  private readonly credentials: Value[];
  readonly matcher: Matcher;
  private readonly files: Held[];

  /** `cleared` holds the keys and paths that are no secret. */
  constructor(
    all: Held[],
    readonly cleared: readonly string[],
    readonly carried: Carried,
    earlier?: CheckoutRecord,
  ) {
    const held = all.filter(({ name }) => !cleared.some((path) => isUnder(name, path)));
    // Small files first: they are the keys, and the matcher is most thorough with what comes first.
    const own = held.toSorted((one, other) => one.bytes.length - other.bytes.length).flatMap(valuesIn);
    const values = [...own, ...(earlier?.values ?? [])].filter((value) => !isCleared(value, cleared));
    this.credentials = values.filter(({ isCredential }) => isCredential);
    for (const value of [...this.credentials, ...values]) {
      for (const needle of needlesOf(value.text))
        if (!this.origins.has(needle)) this.origins.set(needle, originOf(value));
    }
    this.marks = new Set([...this.credentials.map(nameFor), ...(earlier?.marks ?? [])].map(markFor));
    this.files = held.filter(
      ({ kind, bytes }) => kind === "file" && bytes.toString("latin1", 0, 4096).trim().length >= 5,
    );
    this.matcher = new Matcher([...this.origins.keys()]);
  }

  /** The carried files, by the blob ids that they would have. */
  wholeFiles(likeId: string): Map<string, Origin> {
    const idOf = (bytes: Buffer) =>
      createHash(hashNameOf(likeId)).update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
    return new Map(
      this.files.map(({ name, bytes }) => [idOf(bytes), { what: `a copy of ${name}`, clearedBy: name }]),
    );
  }

  /** The first secret in some text, if there is one. */
  foundIn(text: string): Origin | undefined {
    let origin: Origin | undefined;
    this.matcher.search(Buffer.from(text), (needle) => {
      origin ??= this.origins.get(needle);
    });
    return origin;
  }

  /** Text for an agent or a note, with a named mark for each credential. One that is an ordinary word stays. */
  withMarks(text: string): string {
    const masks = withNames([], this.credentials).filter((mask) => !isWord(mask.text));
    return new Masker(masks).mask(text, markFor);
  }

  redactBytes(bytes: Buffer): Buffer {
    const spans: [number, number][] = [];
    this.matcher.search(bytes, (_needle, start, end) => spans.push([start, end]));
    if (spans.length === 0) return bytes;
    let [raw, done] = ["", 0];
    for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
      if (start > done || raw === "") raw += `${bytes.toString("latin1", done, start)}[secret]`;
      done = Math.max(done, end);
    }
    return bytesOf(raw + bytes.toString("latin1", done));
  }

  /** A raw string as text that is safe to show. */
  readonly show = (raw: string): string => this.redactBytes(bytesOf(raw)).toString();
  readonly redact = (text: string): string => this.show(rawOf(text));
}

/** Tests for the raw paths that omh put in the worktree, which are never the agent's work. */
export function omhPaths({
  paths,
  placed,
}: Carried): Record<"isCarried" | "isPlaced" | "isOmhs", (path: string) => boolean> {
  const among = (list: string[]) => underAny(list.map(rawOf));
  return { isCarried: among(paths), isPlaced: among(placed), isOmhs: among([...paths, ...placed]) };
}
