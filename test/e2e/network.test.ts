import { execFile, execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { inspectContainer } from "../../src/engine/containers.ts";
import { finish, startExec } from "../../src/engine/exec.ts";
import { COMPANY_CA, Servers } from "../gateway/servers.ts";
import { holdings, testEngine } from "../support/teardown.ts";
import { newWorld, World } from "../support/world.ts";

const TOKEN = "npm_made-up-51c0ffee";
const PATIENCE = { timeout: 60_000 };
const servers = new Servers();
afterAll(() => servers.close());

/** The status that the gateway, or the server behind it, gives to each request. */
const statuses = (...requests: string[]) =>
  requests
    .map(
      (request) => `curl -s -o /dev/null --noproxy '' -w '%{http_connect} %{http_code}\\n' ${request} || :`,
    )
    .join("\n");

const gatewaysOf = async ({ home }: World) =>
  (await holdings(home)).containers.filter(({ labels }) => labels["omh.kind"] === "gateway");

describe("a Node project behind a company's proxy and authority", () => {
  const world = new World({ files: { "package.json": '{"name":"@acme/app","version":"1.0.0"}' } });
  let registry: Awaited<ReturnType<Servers["web"]>>;
  let [site, unlisted, proxy]: (typeof registry)[] = [];
  let behindProxy: { env: Record<string, string> };

  beforeAll(async () => {
    const lib = world.makeRepo("lib", { "package.json": '{"name":"@acme/lib","version":"1.0.0"}' });
    world.git(["update-server-info"], lib);
    const archive = execFileSync("git", ["archive", "--format=tgz", "--prefix=package/", "HEAD"], {
      cwd: lib,
    });
    const serveRegistry: Parameters<Servers["web"]>[0] = ({ url, headers }, response) => {
      if (headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
      if (url?.endsWith(".tgz")) return response.end(archive);
      const version = {
        name: "@acme/lib",
        version: "1.0.0",
        dist: { tarball: `${registry.url}/lib-1.0.0.tgz` },
      };
      const document = {
        name: "@acme/lib",
        "dist-tags": { latest: "1.0.0" },
        versions: { "1.0.0": version },
      };
      return response.writeHead(url?.endsWith("lib") ? 200 : 404).end(JSON.stringify(document));
    };
    registry = await servers.web(serveRegistry, ["127.0.0.1"]);
    site = await servers.web(
      ({ url = "" }, response) => {
        const file = join(lib, ".git", url.replace(/\?.*/, ""));
        return existsSync(file) ? response.end(readFileSync(file)) : response.writeHead(404).end();
      },
      ["git.corp.test"],
    );
    unlisted = await servers.web();
    proxy = await servers.proxy({ "git.corp.test:443": site.port });
    behindProxy = { env: { https_proxy: proxy.url, no_proxy: "localhost" } };
    const login = `${registry.url.slice("https:".length)}/:_authToken=${TOKEN}`;
    world.write(join(world.userHome, ".npmrc"), `@acme:registry=${registry.url}/\n${login}\n`);
    world.write(join(world.userHome, "company.pem"), COMPANY_CA);
    await world.ok(["config", "set", "ca_cert", join(world.userHome, "company.pem")]);
    await world.ok(["config", "set", "omh.codegraph", "false"]);
    await world.sh("true");
  }, 600_000);
  afterAll(() => world.destroy());

  test("npm installs from its usual registry and a private one, whose token stays outside", async () => {
    await world.sh("npm install --no-audit is-number@7.0.0 @acme/lib && node -e 'require(\"is-number\")'");
    const lock = JSON.parse(await world.sh("cat package-lock.json"));
    expect(lock.packages["node_modules/@acme/lib"].resolved).toBe(`${registry.url}/lib-1.0.0.tgz`);
    expect(await world.sh("env; cat /omh/net/npmrc; grep -rs npm_made ~ /work || :")).not.toContain(TOKEN);
  });

  test("npm publish fails, under anybody's token", async () => {
    const theirs = `--${registry.url.slice("https:".length)}/:_authToken=theirs`;
    const { code, stderr } = await world.omh(["shell", "-c", `npm publish ${theirs}`]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("can be read and not written")]);
    expect(registry.seen.filter(({ method }) => method !== "GET")).toEqual([]);
    expect(JSON.stringify(registry.seen)).not.toContain("theirs");
  });

  test("git and curl reach a host once it is allowed, and nothing like it", async () => {
    expect(await world.sh(statuses("https://git.corp.test/HEAD"), [], behindProxy)).toBe("403 000\n");
    await expect
      .poll(async () => (await world.json(["s"])).sessions[0].blocked, PATIENCE)
      .toContain("git.corp.test");
    expect(await world.ok(["s", "net"])).toContain("omh allow git.corp.test");
    expect(await world.ok(["allow", "git.corp.test"])).toContain("in force in s01");
    expect((await world.json(["s"])).sessions[0].blocked).not.toContain("git.corp.test");

    const script =
      "git clone -q https://git.corp.test/ /tmp/lib; ls /tmp/lib; curl -fsS https://git.corp.test/HEAD";
    expect(await world.sh(script, [], behindProxy)).toBe("package.json\nref: refs/heads/main\n");
    const refused = statuses(
      ...["https://unlisted.invalid", "https://git.corp.test.evil.test", "https://evilgit.corp.test"],
      ...["https://git.corp.test:8443", `-p ${unlisted.url}`],
    );
    expect(await world.sh(refused, [], behindProxy)).toBe("403 000\n".repeat(5));
    expect(new Set(proxy.seen.map(({ url }) => url))).toEqual(new Set(["git.corp.test:443"]));
    expect(unlisted.seen).toEqual([]);
  });

  test("there is no way out but the gateway, and no sight of another session's socket", async () => {
    const script = `! curl -s --noproxy '*' ${unlisted.url} || echo reached; tail -n +2 /proc/net/route
      for folder in /omh/gateway/sockets /omh/gateway /omh/net /omh/trust; do chmod 777 $folder 2>&- && echo changed; done
      ls /omh/gateway/sockets 2>&1 || :; grep -rl 'PRIVATE KEY' /omh/trust /omh/net || :`;
    expect(await world.sh(script)).toMatch(/^ls: .*Permission denied\n$/);
    expect(unlisted.seen).toEqual([]);
  });
});

test("a running program gains and loses a host's port, and outlives the gateway", async () => {
  const world = newWorld();
  const port = await servers.listen(createServer((socket) => socket.end("pong\n")));
  const terminal = world.terminal(["shell"]);
  const ask = `{ read -r answer </dev/tcp/127.0.0.1/${port}; } 2>/dev/null || answer=nothing`;
  await terminal.waitFor(":/work");
  terminal.type(`while :; do ${ask}; echo "$$ $((++turn)) $answer" >>answers; sleep 0.05; done\r`);
  const [{ worktree }] = (await world.json(["s"])).sessions;
  const answers = () => readFileSync(join(worktree, "answers"), "utf8").trim().split("\n");
  const latest = () => expect.poll(() => answers().at(-1), PATIENCE);

  await latest().toContain("nothing");
  await world.ok(["allow", `localhost:${port}`]);
  await latest().toContain("pong");

  const [engine, [gateway]] = [await testEngine(), await gatewaysOf(world)];
  await engine.ask("kill", (client) => client.getContainer(gateway.id).kill());
  await expect.poll(async () => (await inspectContainer(engine, gateway.id))?.running, PATIENCE).toBe(true);
  const before = answers().length;
  await expect
    .poll(
      () =>
        answers()
          .slice(before + 1)
          .join(),
      PATIENCE,
    )
    .toContain("pong");

  await world.ok(["deny", `localhost:${port}`]);
  await latest().toContain("nothing");
  expect(new Set(answers().map((line) => line.split(" ")[0])).size).toBe(1);

  await world.ok(["s", "down"]);
  expect(await gatewaysOf(world)).toEqual([]);
});

test("after an upgrade, the old gateway finishes its stream while the new one takes over", async () => {
  const world = newWorld();
  const waiting: Socket[] = [];
  const port = await servers.listen(
    createServer((socket) => waiting.push(socket.on("error", () => {})) && socket.write("begun\n")),
  );
  await world.ok(["allow", `localhost:${port}`]);
  const stream = world.sh(`cat </dev/tcp/127.0.0.1/${port}`);
  await expect.poll(() => waiting.length, PATIENCE).toBe(1);

  const upgraded = join(world.dir, "upgraded");
  for (const part of ["dist", "images", "adapters", "base-set", "package.json"])
    cpSync(shipped(part), join(upgraded, part), { recursive: true });
  world.write(join(upgraded, "dist/guest.id"), "0123456789ab");
  const script = `head -1 </dev/tcp/127.0.0.1/${port}`;
  const options = { cwd: world.repo, env: world.env };
  const launched = await promisify(execFile)(
    "node",
    [join(upgraded, "dist/omh.cjs"), "--new", "shell", "-c", script],
    options,
  );
  expect(launched.stdout).toBe("begun\n");
  expect(await gatewaysOf(world)).toHaveLength(2);

  for (const socket of waiting) socket.end("ended\n");
  expect(await stream).toBe("begun\nended\n");
  await expect
    .poll(async () => (await gatewaysOf(world)).map(({ labels }) => labels["omh.program"]), PATIENCE)
    .toEqual([expect.stringMatching(/0123456789ab$/)]);
  const engine = await testEngine();
  const [{ container }] = (await world.json(["s"])).sessions;
  expect(`${(await finish(await startExec(engine, container, ["bash", "-c", script]))).stdout}`).toBe(
    "begun\n",
  );
});

test("a key serves its own session alone, is replaced live, and leaves the disk with it", async () => {
  const [world, api] = [newWorld(), await servers.web()];
  const env = { ANTHROPIC_BASE_URL: api.url };
  const post = (key: string) => statuses(`${api.url}/v1/messages -d {} -H "x-api-key: ${key}"`);
  await world.ok(["auth", "set", "claude"], { input: "sk-made-up-first\n", env });
  await world.ok(["claude", "--version"], { env });
  const placeholder = (await world.sh("echo $ANTHROPIC_API_KEY")).trim();

  // The shell's terminal lacks the base URL, which must not take the route from the session.
  expect(await world.sh(`${post(placeholder)}\n${post("sk-theirs")}`)).toBe("000 200\n000 403\n");
  expect(await world.sh(post(placeholder), ["--new"], { env })).toBe("000 403\n");
  await world.ok(["auth", "set", "claude"], { input: "sk-made-up-second\n", env });
  await world.sh(post(placeholder), ["s01"]);
  expect(api.seen.map(({ headers }) => headers["x-api-key"])).toEqual([
    "sk-made-up-first",
    "sk-made-up-second",
  ]);

  await world.ok(["s01", "down"]);
  expect(spawnSync("grep", ["-rq", "sk-made-up", join(world.home, "gateway")]).status).toBe(1);
  expect(await gatewaysOf(world)).toHaveLength(1);
}, 600_000);

test('with network "none" there is no gateway, and a kill for memory is told from any other', async () => {
  const world = newWorld();
  await world.ok(["repo", "set", "network", "none"]);
  await world.ok(["repo", "set", "sandbox_memory", "96m"]);
  expect(await world.sh("env | grep -i proxy || :; tail -n +2 /proc/net/route")).toBe("");
  expect(await gatewaysOf(world)).toEqual([]);
  const hog = await world.omh(["shell", "-c", "tail /dev/zero"]);
  expect([hog.code, hog.stderr]).toEqual([
    137,
    expect.stringContaining("ran out of memory (its limit is 96 MB)"),
  ]);
  expect(await world.omh(["shell", "-c", "kill -9 $$"])).toMatchObject({ code: 137, stderr: "" });
});
