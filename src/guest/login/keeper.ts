import { rmSync } from "node:fs";
import { join, posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { digest } from "../../core/digest.ts";
import { withLock } from "../../core/lock.ts";
import { GUEST } from "../../core/paths.ts";
import { jsonStore } from "../../core/store.ts";
import { isTree, merged, type Tree, without } from "../../core/tree.ts";
import { inFolder, readUntrusted, writeUntrusted } from "../../core/untrusted.ts";
import { formatOf } from "../settle/formats.ts";
import { ACCOUNT_FILE, ACCOUNT_LOCK, type Account, accountStore } from "./account.ts";
import { type Mirror, mirrored, stampOf, withJournals } from "./mirror.ts";
import { isDue, type Refresh, refreshed } from "./refresh.ts";
import { outlasts, parseTokens, renewed, tokenBytes } from "./tokens.ts";

export interface KeptLogin {
  /** Where its account file is. */
  folder: string;
  /** Those of its files that hold tokens. The others are placed once and never read back. */
  tokens: string[];
  refresh: Refresh[];
  /** The session's MCP servers. Its gateway would refuse a refresh for any other. */
  servers?: string[];
  /** The harness's settings. A login that includes this file only adds to it. */
  settings?: string | undefined;
  mirror?: Mirror | undefined;
}

export interface KeeperTask {
  home: string;
  /** A file, out of the sandbox's reach, that says what the home was last given. */
  record: string;
  logins: Record<string, KeptLogin>;
}

/**
 * For files that hold other things too: `keys` are the top-level keys that omh put in a token file, and `added` is
 * what it put in the settings.
 */
type Placed = Record<string, { version: string; keys?: string[]; added?: Tree }>;
type Given = Record<string, { savedAt: string; placed: Placed }>;

const records = jsonStore<{ given: Given }>(1);
const LONGEST_GAP_MS = 300_000;
/** A file that is being written in place is broken for a moment, and replacing it then would lose the write. */
const WRITE_GRACE_MS = 1000;

const versionOf = (tree: Tree) => digest(JSON.stringify(tree));
const accountOf = ({ folder }: KeptLogin) => accountStore.read(join(folder, ACCOUNT_FILE));
const bytesIn = (account: Account, path: string) => Buffer.from(account.files?.[path] ?? "", "base64");
const tokensIn = (account: Account, path: string) => parseTokens(path, bytesIn(account, path)) ?? {};
const inHome = (path: string) => posix.relative(GUEST.home, path);

/** Broken settings count as none, since the harness would not start on them. */
async function settingsIn(path: string, read: () => Buffer | undefined): Promise<Tree> {
  const { parse } = await formatOf(path);
  try {
    const tree = parse(`${read() ?? ""}`);
    return isTree(tree) ? tree : {};
  } catch {
    return {};
  }
}

/** Keeps one session's home and the stored logins in step. The home is untrusted; the stores are shared. */
export class Keeper {
  private readonly given: Given;
  /** The versions in the home that this step has compared with the store. */
  private readonly weighed = new Set<string>();
  private readonly brokenSince = new Map<string, number>();
  private mirroredAt = "";
  /** For each token, so that a dead one does not hold up the others. */
  private readonly askings = new Map<string, { failures: number; nextAt: number }>();

  constructor(private readonly task: KeeperTask) {
    this.given = records.read(task.record)?.given ?? {};
  }

  /** Takes what the harness has renewed, renews what is due, and gives the home the result. */
  async step({ asking = true, patient = true } = {}): Promise<void> {
    this.weighed.clear();
    for (const id of new Set([...Object.keys(this.given), ...Object.keys(this.task.logins)])) {
      const before = JSON.stringify(this.given);
      try {
        await this.keep(id, asking, patient);
      } finally {
        if (JSON.stringify(this.given) !== before) records.write(this.task.record, { given: this.given });
      }
    }
  }

  private async keep(id: string, asking: boolean, patient: boolean): Promise<void> {
    const login = this.task.logins[id];
    const account = login && accountOf(login);
    if (this.given[id]?.savedAt !== account?.savedAt) await this.withdraw(id);
    if (!login || !account?.files) return;
    const placed = this.given[id]?.placed ?? (await this.give(id, login, account));
    this.mirror(login, placed);
    for (const path of login.tokens.filter((one) => one in placed)) {
      await this.collect(login, account, path, placed);
      if (asking) await this.refresh(login, account, path);
      const latest = accountOf(login);
      if (latest?.savedAt === account.savedAt) this.supply(path, tokensIn(latest, path), placed, patient);
    }
    this.mirror(login, placed);
  }

  private found(path: string): Tree | undefined {
    try {
      const bytes = readUntrusted(this.task.home, inHome(path));
      return bytes && parseTokens(path, bytes);
    } catch {
      return undefined;
    }
  }

  private write(path: string, bytes: Buffer): void {
    writeUntrusted(this.task.home, inHome(path), bytes, 0o600);
  }

  private remove(path: string): void {
    inFolder(this.task.home, posix.dirname(inHome(path)), (folder) => {
      for (const name of withJournals(posix.basename(path))) rmSync(join(folder, name), { force: true });
    });
  }

  private mirror({ mirror }: KeptLogin, placed: Placed): void {
    if (!mirror || !(mirror.file in placed)) return;
    const { home } = this.task;
    const stamp = stampOf(Object.keys(placed).flatMap((path) => withJournals(join(home, inHome(path)))));
    const held = stamp !== this.mirroredAt && this.found(mirror.file);
    if (!held) return;
    this.mirroredAt = stamp;
    const tree = mirrored(mirror, home, held);
    if (!isDeepStrictEqual(tree, held)) this.write(mirror.file, tokenBytes(mirror.file, tree));
  }

  private async give(id: string, login: KeptLogin, account: Account): Promise<Placed> {
    const placed: Placed = {};
    for (const path of Object.keys(account.files ?? {})) {
      placed[path] = { version: "" };
      if (login.tokens.includes(path)) this.supply(path, tokensIn(account, path), placed, false);
      else if (path === login.settings) {
        const ours = await settingsIn(path, () => bytesIn(account, path));
        const found = await this.changeSettings(path, (theirs) => merged(theirs, ours));
        placed[path] = { version: "", added: without(ours, found) };
      } else {
        this.remove(path);
        this.write(path, bytesIn(account, path));
      }
    }
    this.given[id] = { savedAt: account.savedAt, placed };
    return placed;
  }

  /** Returns the settings as they were. */
  private async changeSettings(path: string, next: (found: Tree) => Tree): Promise<Tree> {
    const found = await settingsIn(path, () => readUntrusted(this.task.home, inHome(path)));
    this.write(path, Buffer.from((await formatOf(path)).stringify(next(found))));
    return found;
  }

  private async withdraw(id: string): Promise<void> {
    for (const [path, { keys, added }] of Object.entries(this.given[id]?.placed ?? {})) {
      if (added) {
        await this.changeSettings(path, (found) => without(found, added));
        continue;
      }
      const rest = Object.entries((keys && this.found(path)) ?? {}).filter(([key]) => !keys?.includes(key));
      if (rest.length > 0) this.write(path, tokenBytes(path, Object.fromEntries(rest)));
      else this.remove(path);
    }
    delete this.given[id];
  }

  /** Changes a stored token file while no other session can. */
  private change(
    login: KeptLogin,
    { savedAt }: Account,
    path: string,
    next: (current: Tree) => Promise<Tree | undefined>,
  ): Promise<void> {
    const work = async () => {
      const account = accountOf(login);
      if (account?.savedAt !== savedAt) return;
      const tree = await next(tokensIn(account, path));
      if (!tree) return;
      const files = { ...account.files, [path]: tokenBytes(path, tree).toString("base64") };
      accountStore.write(join(login.folder, ACCOUNT_FILE), { ...account, files });
    };
    return withLock(ACCOUNT_LOCK, work, { directory: login.folder });
  }

  private async collect(login: KeptLogin, account: Account, path: string, placed: Placed): Promise<void> {
    const base = placed[path]?.version;
    const offered = renewed(tokensIn(account, path), this.found(path));
    if (!offered) return;
    this.weighed.add(versionOf(offered));
    if (versionOf(offered) === base) return;
    await this.change(login, account, path, async (current) => {
      const gain = outlasts(offered, current);
      return gain > 0 || (gain === 0 && versionOf(current) === base) ? offered : undefined;
    });
  }

  private async refresh(login: KeptLogin, account: Account, path: string): Promise<void> {
    const ofServers = Object.entries(account.servers ?? {}).flatMap(([name, refresh]) =>
      refresh && login.servers?.includes(name) ? refresh : [],
    );
    for (const refresh of [...login.refresh, ...ofServers].filter(({ file = path }) => file === path)) {
      const key = `${path} ${refresh.entry} ${refresh.token}`;
      const { failures = 0, nextAt = 0 } = this.askings.get(key) ?? {};
      if (Date.now() < nextAt || !isDue(refresh, tokensIn(account, path))) continue;
      await this.change(login, account, path, async (current) => {
        if (!isDue(refresh, current)) return undefined;
        const next = await refreshed(refresh, current);
        const gap = next ? LONGEST_GAP_MS : Math.min(1000 * 2 ** failures, LONGEST_GAP_MS);
        this.askings.set(key, { failures: next ? 0 : failures + 1, nextAt: Date.now() + gap });
        return next;
      });
    }
  }

  private supply(path: string, stored: Tree, placed: Placed, patient: boolean): void {
    const found = this.found(path);
    const held = renewed(stored, found);
    const version = versionOf(stored);
    if (!held && patient) {
      if (!this.brokenSince.has(path + version)) this.brokenSince.set(path + version, Date.now());
      if (Date.now() - (this.brokenSince.get(path + version) ?? 0) < WRITE_GRACE_MS) return;
    }
    this.brokenSince.delete(path + version);
    if (!isDeepStrictEqual(held, stored)) {
      // The harness has saved since `collect` looked, and that must get its turn first.
      if (held && patient && !this.weighed.has(versionOf(held))) return;
      this.write(path, tokenBytes(path, merged(found ?? {}, stored)));
    }
    placed[path] = { version, keys: Object.keys(stored) };
  }
}
