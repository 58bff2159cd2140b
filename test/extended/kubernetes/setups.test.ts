import { execFileSync, spawn } from "node:child_process";
import { chownSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { KEY, newCrew } from "../../jobs/crew.ts";
import { CHORE_ADAPTER, choreCrew } from "./chore.ts";
import { enforcePolicies } from "./policy.ts";
import { configure, kubectl, NODE, REGISTRY, relay, Tenant } from "./tenant.ts";

const SLOW = { timeout: 900_000 };
const PATIENT = { timeout: 300_000, interval: 500 };
const { OMH_TEST_STORE: STORE = "", OMH_TEST_SERVICE: SERVICE = "" } = process.env;
const ROOT = join(import.meta.dirname, "../../..");

let relax: () => void;
beforeAll(async () => {
  relax = await enforcePolicies();
});
afterAll(() => relax());

async function apply(apiVersion: string, kind: string, name: string, rest: object): Promise<void> {
  await kubectl(["apply", "-f", "-"], JSON.stringify({ apiVersion, kind, metadata: { name }, ...rest }));
}

test("what a pod cannot have is refused, before anything is made in the cluster", SLOW, async () => {
  const tenant = new Tenant();
  const { world, model } = await newCrew([], { ada: ["--fresh"] }, tenant.prepare);
  const refusal = async (env = {}) => {
    const { code, stdout, stderr } = await world.omh(["agent", "ask", "ada", "Go"], { env });
    expect(code).toBe(1);
    return stdout + stderr;
  };
  expect(await refusal({ ANTHROPIC_BASE_URL: model.url })).toContain("loopback, which no pod can reach");

  world.write(join(world.dir, "broken"), `users: [{ user: { token: ${KEY}\n`);
  const broken = await refusal({ KUBECONFIG: join(world.dir, "broken") });
  expect(broken).toContain("the kubeconfig cannot be read");
  expect(broken).not.toContain(KEY);

  const files = {
    "/home/agent/.claude/.credentials.json": btoa('{"claudeAiOauth":{"refreshToken":"made-up"}}'),
  };
  world.write(
    join(world.home, "creds/claude/mine/account.json"),
    JSON.stringify({ format: 1, savedAt: "", files }),
  );
  expect(await refusal({ ANTHROPIC_API_KEY: "" })).toContain(
    "cannot hold claude's login mine, and in the pod",
  );

  world.write("compose.yaml", `services: { db: { image: "${REGISTRY}/pause:1" } }\n`);
  configure(world, { services: ["db"] });
  await world.ok(["repo", "trust", "--yes"]);
  expect(await refusal()).toContain("does not start `services`");

  expect(model.requests).toEqual([]);
  expect(await tenant.kubectl("get", "events,jobs,pods,networkpolicies", "-o", "name")).toBe("");
});

test("a private registry, a tainted node and a runtime class each need their setting", SLOW, async () => {
  const [registry, user, password] = ["127.0.0.1:5001", "ada", "made-up"];
  const tenant = new Tenant({ jobs: { kubernetes: { registry: `${registry}/omh` } } });
  const { world, queue, daemon, until } = await choreCrew(tenant.prepare);
  const set = (kubernetes: object) => configure(world, { jobs: { kubernetes } });
  const retry = async (wanted: object) => {
    await world.ok(["job", "retry", id]);
    await until(id, wanted);
  };

  const [logins, config] = [join(world.dir, "htpasswd"), join(world.dir, "registry.json")];
  const hash = execFileSync("perl", ["-e", `print crypt(q(${password}), q($2b$04$${"u".repeat(22)}))`]);
  world.write(logins, `${user}:${hash}\n`);
  const storage = { filesystem: { rootdirectory: join(STORE, "pushed") } };
  const auth = { htpasswd: { realm: "test", path: logins } };
  world.write(config, JSON.stringify({ version: "0.1", storage, auth, http: { addr: registry } }));
  const server = spawn("docker-registry", ["serve", config], { stdio: "ignore" });
  onTestFinished(() => void server.kill());
  await expect.poll(async () => (await fetch(`http://${registry}/v2/`)).status).toBe(401);

  await daemon();
  const id = await queue("implement", "ada", "chore-1");
  await until(id, {
    state: "blocked",
    fault: { remedy: expect.stringContaining(`docker login ${registry}`) },
  });
  const asUser = { env: world.env, input: password, stdio: "pipe" } as const;
  execFileSync("docker", ["login", "-u", user, "--password-stdin", registry], asUser);

  await kubectl(["taint", "nodes", "node", "pool=agents:NoSchedule"]);
  onTestFinished(async () => void (await kubectl(["taint", "nodes", "node", "pool-"])));
  await retry({ why_stuck: expect.stringMatching(/unschedulable: .*untolerated taint/) });
  await world.ok(["job", "cancel", id]);
  await tenant.expectEmpty();

  set({ tolerations: ["pool=agents:NoSchedule"] });
  await retry({ state: "failed", fault: { code: "image_pull_failed" } });

  const secret = [
    `--docker-server=${registry}`,
    `--docker-username=${user}`,
    `--docker-password=${password}`,
  ];
  await tenant.kubectl("create", "secret", "docker-registry", "login", ...secret);
  set({ pull_secrets: ["login"], runtime_class: "walled" });
  await retry({
    state: "blocked",
    fault: { evidence: expect.stringContaining('RuntimeClass "walled" not found') },
  });

  await apply("node.k8s.io/v1", "RuntimeClass", "walled", { handler: "runc" });
  await retry({ state: "succeeded", commits: [{ subject: "chore-1" }] });
  await tenant.kubectl("delete", "secret", "login");
  await tenant.expectEmpty();
});

/** Any image with Node, git and tar will do, and the agents' is at hand. */
function pushDaemonImage(): string {
  const [from, image] = [
    readFileSync(join(STORE, "images.txt"), "utf8").split("\n").at(-1),
    `${REGISTRY}/omh/daemon`,
  ];
  const { files } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const sqlite = ["libsql", "@libsql", "@neon-rs", "detect-libc"].map((name) => `node_modules/${name}`);
  const script = `dir=$(mktemp -d); trap 'rm -r "$dir"' EXIT
    mkdir "$dir/omh"; cp -r --parents "$@" "$dir/omh"
    printf 'FROM ${from}\nCOPY omh /opt/daemon\nRUN ln -s /opt/daemon/dist/omh.cjs /usr/local/bin/omh\n' >"$dir/Dockerfile"
    DOCKER_BUILDKIT=0 docker build -q --network none -t ${image} "$dir"; docker push -q ${image}; docker rmi ${image}`;
  execFileSync("sh", ["-ec", script, "build", "package.json", ...files, ...sqlite], {
    cwd: ROOT,
    stdio: "pipe",
  });
  return image;
}

test(
  "the printed Deployment runs a job with its own account, and again after its pod is replaced",
  SLOW,
  async () => {
    const tenant = new Tenant();
    const { namespace } = tenant;
    const { world, model } = await choreCrew(tenant.prepare);
    const image = pushDaemonImage();
    // What kube-proxy, a storage class and a builder would provide.
    await relay({ host: NODE, port: 6443 }, SERVICE, 443);
    const engine = await relay({ path: new URL(process.env.DOCKER_HOST!).pathname });
    const disk = join(world.dir, "disk");
    mkdirSync(disk);
    chownSync(disk, 1000, 1000);
    await apply("v1", "PersistentVolume", namespace, {
      spec: { capacity: { storage: "50Gi" }, accessModes: ["ReadWriteOnce"], hostPath: { path: disk } },
    });

    const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, OMH_DEBIAN_IMAGE = "" } = world.env;
    const variables = {
      ANTHROPIC_API_KEY,
      ANTHROPIC_BASE_URL,
      OMH_DEBIAN_IMAGE,
      DOCKER_HOST: `tcp://${NODE}:${engine.port}`,
    };
    const literals = Object.entries(variables).map((pair) => `--from-literal=${pair.join("=")}`);
    await tenant.kubectl("create", "secret", "generic", "omh-daemon", ...literals);
    const manifests = await world.ok(["daemon", "manifests", "--image", image]);
    await kubectl(["apply", "--warnings-as-errors", "-f", "-"], manifests);
    const rolledOut = () => tenant.kubectl("rollout", "status", "deployment/omh-daemon", "--timeout=5m");
    const inDaemon = (script: string, ...words: string[]) =>
      tenant.kubectl("exec", "deployment/omh-daemon", "--", "sh", "-ec", script, "sh", ...words);
    const omh = (words: string) => inDaemon(`cd app; omh ${words}`);
    await rolledOut();
    await inDaemon(
      `mkdir -p .omh/adapters; printf %s "$1" >.omh/adapters/chore.toml; printf %s "$2" >.omh/settings.toml
    git config --global user.name Ada; git config --global user.email ada@example.com
    git init -qb main app; cd app; git commit -q --allow-empty -m Start
    omh agent start ada --runtime chore --fresh`,
      CHORE_ADAPTER,
      readFileSync(join(world.home, "settings.toml"), "utf8"),
    );
    const run = async (subject: string) => {
      const id = await omh(`agent implement ada ${subject} --background`);
      const show = async () => JSON.parse(await omh(`--json job show ${id}`));
      await expect.poll(async () => (await show()).finished_at, PATIENT).toBeDefined();
      expect(await show()).toMatchObject({ state: "succeeded", attempts: 1, commits: [{ subject }] });
    };
    await run("chore-1");
    await tenant.kubectl("rollout", "restart", "deployment/omh-daemon");
    await rolledOut();
    await run("chore-2");
    expect(model.requests.map(({ headers }) => headers["x-api-key"])).toEqual([KEY, KEY]);
    await expect(omh("--new shell -c true")).rejects.toThrow("not an engine on this machine");

    await tenant.kubectl("delete", "deployment,secret", "omh-daemon");
    await tenant.expectEmpty();
  },
);
