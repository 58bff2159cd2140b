import { join } from "node:path";
import { listNames } from "../../core/files.ts";
import { isTree, type Tree } from "../../core/tree.ts";
import { readSource, readToml } from "../../profile/source.ts";
import { withoutLogin } from "../guest/hosts.ts";
import { readPipConfig } from "./pip-config.ts";
import {
  basic,
  configHome,
  expand,
  netrcLogin,
  type PackageManager,
  type Places,
  routeFor,
} from "./source.ts";

const PYPI = ["https://pypi.org/", "https://files.pythonhosted.org/"];
const INDEX_OPTION = /(?<!\S)(-i|--index-url|--extra-index-url)[\s=]*["']?([^\s"']+)/g;

interface Index {
  url: string;
  name?: unknown;
  /** Whether it takes the place of PyPI. */
  default?: unknown;
}

const words = (value: unknown) =>
  [value].flat().flatMap((each) => (typeof each === "string" && each.match(/\S+/g)) || []);
const tableAt = (table: unknown, key: string): Tree =>
  isTree(table) && isTree(table[key]) ? table[key] : {};
const named = (list: unknown) =>
  [list].flat().filter((each): each is Index => isTree(each) && typeof each.url === "string");

function indexes(main: unknown, extra: unknown): Index[] {
  const parse = (word: string): Index => {
    const [, name, url = word] = /^([\w.-]+)=(.+)/.exec(word) ?? [];
    return { name, url };
  };
  return [...words(main).map((word) => ({ ...parse(word), default: true })), ...words(extra).map(parse)];
}

const ofUv = (table: Tree = {}) => [
  ...named(table.index),
  ...indexes(table["index-url"], table["extra-index-url"]),
];

function ofRequirements(text = ""): Index[] {
  const lines = text
    .replace(/(^|\s)#.*/gm, "$1")
    .replaceAll("\\\n", "")
    .split("\n");
  const options = lines
    .filter((line) => line.trimStart().startsWith("-"))
    .flatMap((line) => [...line.matchAll(INDEX_OPTION)]);
  return options.map(([, option, url = ""]) => ({ url, default: option !== "--extra-index-url" }));
}

function ofProject(root: string): [string, Index[]][] {
  // Most name no index, and a file that does not parse is then none of omh's business.
  const toml = (name: string, mention: RegExp) =>
    mention.test(readSource(join(root, name)) ?? "") ? readToml(join(root, name)) : undefined;
  const tool = tableAt(toml("pyproject.toml", /index|source/), "tool");
  const sources = ["poetry", "pdm"].flatMap((name) => named(tableAt(tool, name).source));
  const requirements = listNames(root).filter((name) => /^requirements.*\.(txt|in)$/.test(name));
  return [
    ["pyproject.toml", [...ofUv(tableAt(tool, "uv")), ...sources]],
    ["uv.toml", ofUv(toml("uv.toml", /index/))],
    ["Pipfile", named(toml("Pipfile", /source/)?.source)],
    ...requirements.map((name): [string, Index[]] => [name, ofRequirements(readSource(join(root, name)))]),
  ];
}

function pipSettings(places: Places): Record<string, string> {
  const { home, env } = places;
  const folders = [
    "/etc",
    join(home, ".pip"),
    join(home, "Library/Application Support/pip"),
    join(configHome(places), "pip"),
  ];
  const files = [...folders.map((folder) => join(folder, "pip.conf")), ...words(env.PIP_CONFIG_FILE)];
  return readPipConfig(files);
}

function loginFor(places: Places, url: string, name: unknown): string | undefined {
  const variable = String(name).toUpperCase().replace(/\W/g, "_");
  const at = (part: string) =>
    places.env[`UV_INDEX_${variable}_${part}`] ?? places.env[`POETRY_HTTP_BASIC_${variable}_${part}`];
  const password = at("PASSWORD");
  return password ? basic(at("USERNAME") ?? "", password) : netrcLogin(places, url);
}

function variables(all: Index[], main: string, extra: string): Record<string, string> {
  const urls = (isDefault: boolean) =>
    all.filter((index) => Boolean(index.default) === isDefault).map(({ url }) => withoutLogin(url));
  const pairs = [
    [main, urls(true)[0]],
    [extra, urls(false).join(" ")],
  ];
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

export const python: PackageManager = {
  stack: "python",
  runners: ["uvx", "uv", "pipx"],

  committed: (root) =>
    Object.fromEntries(
      ofProject(root).map(([file, all]) => [
        file,
        all
          .filter(({ url }) => !PYPI.some((usual) => url.startsWith(usual)))
          .map(({ name, url }) => `index ${name ?? ""} ${url.includes("${") ? url : withoutLogin(url)}`),
      ]),
    ),

  read(places) {
    const { env, root } = places;
    const settings = pipSettings(places);
    const pip = indexes(
      env.PIP_INDEX_URL ?? settings["index-url"],
      env.PIP_EXTRA_INDEX_URL ?? settings["extra-index-url"],
    );
    const uv = [
      ...indexes(env.UV_DEFAULT_INDEX ?? env.UV_INDEX_URL, [env.UV_INDEX, env.UV_EXTRA_INDEX_URL]),
      ...[join(configHome(places), "uv/uv.toml"), "/etc/uv/uv.toml"].flatMap((path) => ofUv(readToml(path))),
    ];
    const all = [...pip, ...uv, ...ofProject(root).flatMap(([, found]) => found)];
    const mirror = pip.filter((index) => index.default);
    const urls = all.map(({ name, url }) => ({ name, url: expand(url, env) ?? "" }));
    const needsPypi =
      !all.some((index) => index.default) || urls.some(({ url }) => url.startsWith(PYPI[0] ?? ""));
    return {
      routes: [
        ...urls.flatMap(({ name, url }) => routeFor("python", url, loginFor(places, url, name))),
        ...(needsPypi ? PYPI : []).flatMap((url) => routeFor("python", url)),
      ],
      env: {
        ...variables(
          [...pip, ...uv.filter((index) => index.default)],
          "PIP_INDEX_URL",
          "PIP_EXTRA_INDEX_URL",
        ),
        ...variables([...uv, ...mirror], "UV_DEFAULT_INDEX", "UV_INDEX"),
      },
      caFiles: words(settings.cert),
    };
  },
};
