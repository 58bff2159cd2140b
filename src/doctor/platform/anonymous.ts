import { hostname, userInfo } from "node:os";
import { context, userHome } from "../../core/context.ts";
import { unlessThrown } from "../../core/errors.ts";
import { omhHome } from "../../home/layout.ts";
import { mask } from "../../secrets/masking/mask.ts";

const SECRET_VARIABLE = /KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL/i;
const SHORTEST_SECRET = 8;
/** These name nobody, and a report needs the words. */
const COMMON_NAMES = ["root", "agent", "docker", "node", "linux", "debian", "ubuntu", "localhost"];

/** A name with a dot is taken for a company's server, unless it is one of these. */
const PUBLIC_HOST = /(^|\.)(docker\.(io|com|internal)|debian\.org|npmjs\.org|anaconda\.org|invalid)$/i;
const FILE_NAME = /\.(json|toml|sock|log|pem|txt|[cm]?js|tar|gz|git)$/i;
const DOTTED_NAME = /(?<![\w/.-])(?:[a-z0-9-]+\.)+[a-z]{2,}(?![\w-]|\.\w)/gi;
/** Not loopback, and not a version such as WSL's 5.15.167.4-microsoft. */
const IP_ADDRESS =
  /(?<![\w.])(?!127\.)\d{1,3}(\.\d{1,3}){3}(?![\w+-]|\.\d)|\[(?!::1?\])[\da-f]*:[\da-f]*:[\da-f:]*\]/gi;
const HOST_VARIABLE = /^((https?|all)_proxy|npm_config_registry)$/i;

const literal = (text: string) => text.replace(/[^\w]/g, "\\$&");

/** Longest first, so that a name inside another leaves no part of that one behind. */
function anyOf(texts: (string | undefined)[]): string {
  const wanted = texts.flatMap((text) => (text && !COMMON_NAMES.includes(text.toLowerCase()) ? text : []));
  const sorted = wanted.sort((one, other) => other.length - one.length);
  return sorted.length > 0 ? `(?:${sorted.map(literal).join("|")})` : "(?!)";
}

const wholeWord = (pattern: string) => new RegExp(`(?<![a-z0-9])${pattern}(?![a-z0-9])`, "gi");
const wholePath = (path: string) => new RegExp(`${anyOf([path === "/" ? "" : path])}(?![\\w-])`, "g");

/** Takes secrets, and all that names the user, their machine or their company's servers, out of an engine's words. */
export function anonymous(text: string): string {
  const { env } = context();
  const secrets = Object.entries(env).map(([name, value = ""]) =>
    SECRET_VARIABLE.test(name) && value.length >= SHORTEST_SECRET ? value : undefined,
  );
  const users = [env.USER, env.LOGNAME, env.SUDO_USER, unlessThrown(() => userInfo())?.username];
  // These may have no dot.
  const hosts = Object.entries(env).map(([name, value = ""]) =>
    HOST_VARIABLE.test(name) ? URL.parse(value.includes("://") ? value : `http://${value}`)?.hostname : "",
  );
  const replacements: [RegExp, string][] = [
    [new RegExp(anyOf(secrets), "g"), "[secret]"],
    [/\b(https?|tcp|ssh|socks5h?):\/\/\S+/g, "$1://[address]"],
    [wholePath(omhHome()), "$$OMH_HOME"],
    [wholePath(userHome()), "~"],
    // In WSL, the Windows user has a name of their own, which may have a space in it.
    [/([/\\](?:Users|home)[/\\])(?:[^/\\\n:"']+(?=[/\\])|[^/\\\s:"']+)/g, "$1[user]"],
    [wholeWord(anyOf([hostname(), hostname().split(".")[0]])), "[machine]"],
    [wholeWord(anyOf(users)), "[user]"],
    [IP_ADDRESS, "[address]"],
  ];
  return replacements
    .reduce((done, [pattern, mark]) => done.replace(pattern, mark), mask(text))
    .replace(DOTTED_NAME, (name) => (PUBLIC_HOST.test(name) || FILE_NAME.test(name) ? name : "[address]"))
    .replace(wholeWord(anyOf(hosts.filter((host) => host !== "127.0.0.1"))), "[address]");
}
