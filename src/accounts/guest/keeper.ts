import { isDeepStrictEqual } from "node:util";
import { digest } from "../../core/digest.ts";
import { jsonStore } from "../../core/store.ts";
import { merged, type Tree, without } from "../../core/tree.ts";
import { type Tokens, tokensStore } from "../../gateway/guest/tokens.ts";
import { type Account, accountIn } from "./account.ts";
import { Home, settingsIn } from "./home.ts";
import { bytesOf, gatewayTokens, isInside, type KeptLogin } from "./kept.ts";
import { mirrored } from "./mirror.ts";
import { sessionCopy, withPlaceholders } from "./placeholders.ts";
import { Renewer } from "./renewer.ts";
import { hasToken, isWord, parseTokens, pick, tokenBytes, tokensIn } from "./tokens.ts";

export interface KeeperTask {
  home: string;
  /** A file, out of the sandbox's reach, that says what the home was last given. */
  record: string;
  /** Where the gateway reads the account's tokens. With none, there is no way out, and nothing is renewed. */
  gatewayFile?: string | undefined;
  logins: { account?: KeptLogin; servers?: KeptLogin };
}

/**
 * For files that hold other things too: `keys` are the top-level keys that omh put in a token file, and `added` is
 * what it put in the settings.
 */
type Placed = Record<string, { version: string; keys?: string[]; added?: Tree }>;
type Given = Record<string, { savedAt: string; inside?: boolean; placed: Placed }>;

const records = jsonStore<{ given: Given }>(1);
/** A file that is being written in place is broken for a moment, and replacing it then would lose the write. */
const WRITE_GRACE_MS = 1000;
/** A harness may go on showing a token for a while after its file has the next. */
const EARLIER_TOKENS = 8;
/** In settings, a plain `key` is as likely to name a file. */
const SECRET_SETTING = /.(key|secret)$|token$/i;

/** Gives one session's home and gateway the stored logins. Nothing travels the other way. */
export class Keeper {
  private readonly home: Home;
  private readonly given: Given;
  private readonly renewer = new Renewer();
  private readonly brokenSince = new Map<string, number>();

  constructor(private readonly task: KeeperTask) {
    this.home = new Home(task.home);
    this.given = records.read(task.record)?.given ?? {};
  }

  /** Renews what is due, and hands on the result. The home comes last, since the agent can make that fail. */
  async step({ renewing = true, patient = true } = {}): Promise<void> {
    const { logins, gatewayFile, record } = this.task;
    for (const login of renewing && gatewayFile ? Object.values(logins) : [])
      await this.renewer.renewDue(login);
    if (gatewayFile && logins.account) this.tellGateway(gatewayFile, logins.account);
    const before = JSON.stringify(this.given);
    try {
      for (const id of ["account", "servers"] as const) await this.keep(id, logins[id], patient);
    } finally {
      if (JSON.stringify(this.given) !== before) records.write(record, { given: this.given });
    }
  }

  private tellGateway(file: string, login: KeptLogin): void {
    const [account, told] = [accountIn(login.folder), tokensStore.read(file)?.tokens];
    const tokens: Tokens = account ? gatewayTokens(login, account) : {};
    for (const [name, token] of account && isInside(login, account) ? Object.entries(tokens) : []) {
      const { key = token.key, earlier = [] } = told?.[name] ?? {};
      token.earlier = key === token.key ? earlier : [...earlier, key].slice(-EARLIER_TOKENS);
    }
    if (JSON.stringify(tokens) !== JSON.stringify(told)) tokensStore.write(file, { tokens });
  }

  private async keep(id: string, login: KeptLogin | undefined, patient: boolean): Promise<void> {
    const account = login && accountIn(login.folder);
    const inside = account && isInside(login, account);
    const given = this.given[id];
    if (given && (given.savedAt !== account?.savedAt || given.inside !== inside)) await this.withdraw(id);
    if (!login || !account?.files) return;
    this.given[id] ??= { savedAt: account.savedAt, inside, placed: {} };
    const { placed } = this.given[id];
    const paths = Object.keys(account.files);
    for (const path of paths.filter((one) => !login.tokens.includes(one) && !(one in placed)))
      await this.give(login, account, path, placed);
    for (const path of paths.filter((one) => login.tokens.includes(one))) {
      const copy = sessionCopy(login, account, path);
      if (copy) this.supply(login, path, copy, placed, patient);
    }
  }

  /** Places a file that is not a token file. With the login outside, it must be seen to hold no token. */
  private async give(login: KeptLogin, account: Account, path: string, placed: Placed): Promise<void> {
    const [bytes, inside] = [bytesOf(account, path), isInside(login, account)];
    if (path === login.settings) {
      const stored = await settingsIn(path, () => bytes);
      const ours = withPlaceholders(
        login,
        stored,
        (keys) => !inside && SECRET_SETTING.test(keys.at(-1) ?? ""),
      );
      const found = await this.home.changeSettings(path, (theirs) => merged(theirs, ours));
      placed[path] = { version: "", added: without(ours, found) };
      return;
    }
    const tree = path.endsWith(".json") && parseTokens(path, bytes);
    if (!inside && (!tree || hasToken(tree))) return;
    this.home.remove(path);
    this.home.write(path, bytes);
    placed[path] = { version: "" };
  }

  private async withdraw(id: string): Promise<void> {
    for (const [path, { keys, added }] of Object.entries(this.given[id]?.placed ?? {})) {
      if (added) {
        await this.home.changeSettings(path, (found) => without(found, added));
        continue;
      }
      const rest = Object.entries((keys && this.home.tokens(path)) ?? {}).filter(
        ([key]) => !keys?.includes(key),
      );
      if (rest.length > 0) this.home.write(path, tokenBytes(path, Object.fromEntries(rest)));
      else this.home.remove(path);
    }
    delete this.given[id];
  }

  /** Writes a token file when the stored login has changed, or the home has lost one of its tokens. */
  private supply({ mirror }: KeptLogin, path: string, copy: Tree, placed: Placed, patient: boolean): void {
    const [found, version] = [this.home.tokens(path), digest(JSON.stringify(copy))];
    const isWhole = tokensIn(copy).every(([keys]) => isWord(pick(found, keys)));
    if (!isWhole && patient && path in placed) {
      if (!this.brokenSince.has(path + version)) this.brokenSince.set(path + version, Date.now());
      if (Date.now() - (this.brokenSince.get(path + version) ?? 0) < WRITE_GRACE_MS) return;
    }
    this.brokenSince.delete(path + version);
    if (isWhole && placed[path]?.version === version) return;
    const next = merged(found ?? {}, copy);
    if (!isDeepStrictEqual(next, found)) this.home.write(path, tokenBytes(path, next));
    placed[path] = { version, keys: Object.keys(copy) };
    if (mirror?.file === path) mirrored(mirror, this.home.root, copy);
  }
}
