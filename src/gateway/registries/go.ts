import { join } from "node:path";
import { readSource } from "../../profile/source.ts";
import { withoutLogin } from "../guest/hosts.ts";
import { configHome, netrcLogin, type PackageManager, routeFor } from "./source.ts";

const PROXY = "https://proxy.golang.org";
const CHECKSUMS = "https://sum.golang.org";
const SETTINGS = ["GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY"];

/** Hosts whose owners do not show a module's author what was asked for. */
const FORGES = [
  ...["github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "golang.org", "google.golang.org"],
  ...[
    "cloud.google.com",
    "gopkg.in",
    "go.uber.org",
    "k8s.io",
    "sigs.k8s.io",
    "go.opentelemetry.io",
    "honnef.co",
  ],
];

function moduleHosts(root: string): string[] {
  const text = ["go.mod", "go.sum", "go.work.sum"].map((name) => readSource(join(root, name))).join("\n");
  const hosts = text.match(/(?<=^(?:require|tool)?[ \t]*)[a-z0-9-]+(?:\.[a-z0-9-]+)+(?=[/ ])/gm) ?? [];
  return [...new Set(hosts)].filter((host) => !FORGES.includes(host)).sort();
}

/** What `go env -w` writes, which has neither quotes nor comments. */
function readGoEnv(path: string): Record<string, string> {
  const lines = [...(readSource(path) ?? "").matchAll(/^([A-Z]\w*)=(.*)$/gm)];
  return Object.fromEntries(lines.map(([, name, value = ""]) => [name, value.trim()]));
}

export const go: PackageManager = {
  stack: "go",
  runners: ["go"],

  committed: (root) => ({ "go.mod": moduleHosts(root).map((host) => `modules from ${host}`) }),

  read(places) {
    const { env, home, root } = places;
    const files = [join(configHome(places), "go/env"), join(home, "Library/Application Support/go/env")];
    const saved: Record<string, string> = Object.assign(
      {},
      ...(env.GOENV ? [env.GOENV] : files).map(readGoEnv),
    );
    const setting = (name: string) => env[name] || saved[name];
    const hosts = [...FORGES, ...moduleHosts(root)];
    const urls = [...(setting("GOPROXY") ?? PROXY).split(/[,|]/), ...(setting("GOSUMDB") ? [] : [CHECKSUMS])];
    return {
      routes: urls
        .flatMap((url) => routeFor("go", url, netrcLogin(places, url)))
        .map((route) => ({ ...route, moduleHosts: hosts })),
      env: Object.fromEntries(
        SETTINGS.filter(setting).map((name) => [name, withoutLogin(setting(name) ?? "")]),
      ),
    };
  },
};
