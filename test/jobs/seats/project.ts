import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Servers } from "../../gateway/servers.ts";
import { newWorld, type World } from "../../support/world.ts";

/** It needs its dependency, and writes beside its sources. */
const TEST = `require("fs").writeFileSync("coverage.txt", "all"); console.log("sum is", require("add")(2, 3));`;

function packed(world: World): Buffer {
  world.write(join(world.dir, "package/package.json"), '{"name":"add","version":"1.0.0"}');
  world.write(join(world.dir, "package/index.js"), "module.exports = (a, b) => a + b;");
  return execFileSync("tar", ["-C", world.dir, "-cz", "package"]);
}

/** A Node project whose one dependency is in a private registry, with a branch `topic` to review. */
export async function projectToReview(change: Record<string, string> = {}) {
  const world = newWorld({ name: "my app é" });
  const tarball = packed(world);
  const servers = new Servers();
  onTestFinished(() => servers.close());
  const registry = await servers.web(({ headers }, response) =>
    headers.authorization === "Bearer registry-s3cret"
      ? response.end(tarball)
      : response.writeHead(401).end(),
  );
  const manifest = { name: "app", scripts: { test: "node test.js" }, dependencies: { add: "1.0.0" } };
  const add = {
    version: "1.0.0",
    resolved: `${registry.url}/add/-/add-1.0.0.tgz`,
    integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}`,
  };
  const commit = (files: Record<string, string>) => {
    for (const [path, text] of Object.entries(files)) world.write(path, text);
    world.git(["add", "-A"]);
    world.git(["commit", "-qm", "Change"]);
  };
  commit({
    "package.json": JSON.stringify(manifest),
    "package-lock.json": JSON.stringify({
      lockfileVersion: 3,
      packages: { "": manifest, "node_modules/add": add },
    }),
    "test.js": TEST,
    "CLAUDE.md": "Rules of the base.\n",
    ".mcp.json": '{"mcpServers":{}}',
    ".gitignore": ".env\nnode_modules\n",
    ".omh/settings.toml": '[env]\nAPP_MODE = "test"\n',
  });
  world.git(["switch", "-qc", "topic"]);
  commit({ "feature.js": "// the new feature\n", ...change });
  world.git(["switch", "-q", "main"]);
  commit({ "later.txt": "trunk moved on\n" });
  world.write(
    join(world.userHome, ".npmrc"),
    `registry=${registry.url}/\n${registry.url.slice(5)}/:_authToken=registry-s3cret\n`,
  );
  return { world, registry, servers };
}
