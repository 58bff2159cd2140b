import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { patching } from "../.build/patches.mjs";
import { hostedRepo } from "./support/github/server.ts";
import { BIN } from "./support/world.ts";

test("a patch that no longer applies fails the build", async () => {
  const patches = patching([
    { from: /dockerode\/lib\//, module: "docker-modem", contents: "" },
    { from: /dockerode\/lib\//, module: "./renamed", contents: "" },
  ]);
  const entry = { contents: 'require("dockerode/lib/docker.js")', resolveDir: "." };
  await build({
    stdin: entry,
    bundle: true,
    write: false,
    platform: "node",
    external: ["*.node"],
    logLevel: "silent",
    plugins: [patches.plugin],
  });
  expect(patches.requireAllApplied).toThrow(/no longer apply:\n\.\/renamed in [^\n]*$/);
});

test("of the bundles that one process loads, only one has omh's own code", () => {
  const dist = dirname(BIN);
  const loaded = readdirSync(dist).filter((name) => /\.(bundle\.js|mjs)$|^kubernetes/.test(name));
  expect(loaded.length).toBeGreaterThan(5);
  expect(loaded.filter((name) => /\.remedy\b/.test(readFileSync(join(dist, name), "utf8")))).toEqual([
    "main.bundle.js",
  ]);
});

test("the built daemon logs GitHub's failure with its reason", async () => {
  const { world, hub } = await hostedRepo();
  await world.ok(["watch", "add", "acme/app"]);
  hub.intercept = () => ({ status: 422, message: "A made-up reason" });
  const daemon = world.terminal(["daemon", "run"], { cols: 300 });
  await daemon.waitFor(/GitHub answered 422.*A made-up reason/);
});
