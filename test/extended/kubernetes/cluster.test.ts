import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { digest } from "../../../src/core/digest.ts";
import { withLock } from "../../../src/home/lock.ts";
import { KEY, newCrew, result } from "../../jobs/crew.ts";
import { enforcePolicies } from "./policy.ts";
import { configure, kubectl, NODE, REGISTRY, relay, Tenant } from "./tenant.ts";

const SLOW = { timeout: 900_000 };
const PATIENT = { timeout: 300_000, interval: 200 };
const FRESH = { ada: ["--fresh"] };
const COMMIT = { shell: "echo ran >>runs; git add runs; git commit -qm Run" };
/** Holds the agent in its turn until the test lets it go. */
const HOLD = { shell: "until [ -e /tmp/go ]; do sleep 0.2; done" };

async function crewIn(script: any, settings?: object, agents: Record<string, string[]> = FRESH) {
  const tenant = new Tenant(settings);
  const crew = await newCrew(script, agents, tenant.prepare);
  const inPod = async (...command: string[]) =>
    tenant.kubectl("exec", (await tenant.pods())[0].metadata.name, "-c", "agent", "--", ...command);
  const letGo = () => inPod("touch", "/tmp/go");
  const heard = (word: string, count: number) =>
    expect.poll(() => crew.asked(word).length, PATIENT).toBe(count);
  return { ...crew, tenant, inPod, letGo, heard };
}

test("a cluster that enforces no policy is refused, unless the network is open", SLOW, async () => {
  const { world, tenant, daemon, until, model } = await crewIn([COMMIT, result("implemented", "ran")]);
  expect((await world.omh(["agent", "implement", "ada", "Go"])).code).toBe(1);
  const id = "j1";
  await daemon();
  await until(id, { state: "blocked", fault: { code: "network_policy_not_enforced" } });
  expect(model.requests).toEqual([]);
  await tenant.expectEmpty();

  configure(world, { network: "open" });
  await world.ok(["job", "retry", id]);
  await until(id, { state: "succeeded", commits: [{ subject: "Run" }] });
  await tenant.expectEmpty();
  expect(await (await fetch(`http://${REGISTRY}/v2/omh/sandbox/tags/list`)).json()).toMatchObject({
    tags: expect.arrayContaining([expect.stringMatching(/^[0-9a-f]{12}$/)]),
  });
});

describe("with policies enforced", () => {
  let relax: () => void;
  beforeAll(async () => {
    relax = await enforcePolicies();
  });
  afterAll(() => relax());

  test(
    "the agent reaches its model through the gateway, and has no key, token or other way out",
    SLOW,
    async () => {
      const direct = (url: string) => `curl -s -m 2 --noproxy '*' -o /dev/null ${url}; echo "direct=$?"`;
      const look = `${direct("$ANTHROPIC_BASE_URL")}; curl -s http://${NODE}:9/; echo "uid=$(id -u)"; ls /var/run/secrets; echo "keys=$(grep -rlsa "key-5c1[e]" /proc/*/environ /omh /home /work | wc -l)"`;
      const { world, tenant, queue, daemon, until, model, heard, inPod, letGo, asked } = await crewIn([
        { shell: look },
        HOLD,
        result("approved", "looked"),
      ]);
      await daemon();
      const id = await queue("ask", "ada", "LOOK");
      await heard("LOOK", 2);
      const seen = asked("LOOK")[1].text;
      expect(seen).toMatch(/direct=28.*omh allow.*uid=1000.*secrets.*No such file.*keys=0/s);
      expect(seen).not.toContain(KEY);
      expect(model.requests.at(-1)!.headers["x-api-key"]).toBe(KEY);
      expect(await tenant.kubectl("get", "jobs,pods,secrets,configmaps", "-o", "json")).not.toContain(KEY);

      await world.ok(["s01", "down"]);
      const [gateway] = await tenant.pods("gateway");
      await tenant.kubectl("delete", "pod", gateway.metadata.name, "--wait=false");
      await expect
        .poll(() => inPod("cat", "/omh/pod/gateway"), PATIENT)
        .not.toBe(`${gateway.status.podIP} 3128`);
      await letGo();
      const { session } = await until(id, { state: "succeeded", attempts: 1 });
      expect(await world.ok([session, "net"])).toContain(NODE);
      await tenant.expectEmpty();
    },
  );

  test(
    "odd files come back as they are, checks run in the pod, and a carried secret cannot land",
    SLOW,
    async () => {
      const secret = "c4rr13d-9f27b1e6d05a4c38";
      const odd = String.raw`git rm -q README.md; mkdir README.md deps; echo x >README.md/in; ln -s /etc/passwd link; echo x >"$(printf 'caf\351 \nx')"
      echo x >run.sh; chmod +x run.sh; mkfifo pipe; echo deps >.gitignore; echo x >deps/big; git add -A; git commit -qm Odd; echo later >late.txt`;
      const { world, tenant } = await crewIn([
        { when: "ODD", steps: [{ shell: odd }, result("implemented", "odd")] },
        { when: "LEAK", steps: [{ shell: "mkdir deps; cp .env leak.txt" }, result("implemented", "leaked")] },
      ]);
      world.write(".git/info/exclude", ".env\n");
      world.write(".env", `API_TOKEN=${secret}\n`);
      configure(world, {
        carry_in: [".env"],
        setup: ["touch /tmp/set-up"],
        checks: ["test -e /tmp/set-up -a -d deps -a -d /omh/pod"],
      });

      const job = await world.json(["agent", "implement", "ada", "ODD"]);
      expect(world.git(["ls-tree", "-r", "--format=%(objectmode) %(path)", job.branch]).split("\n")).toEqual([
        ...[
          "100644 .gitignore",
          "100644 README.md/in",
          '100644 "caf\\351 \\nx"',
          "100644 late.txt",
          "120000 link",
          "100755 run.sh",
        ],
      ]);
      const { worktree } = (await world.json(["s"])).sessions[0];
      expect(() => readFileSync(join(worktree, "deps/big"))).toThrow(/ENOENT/);

      const leak = await world.omh(["agent", "implement", "ada", "LEAK"]);
      expect(leak.code).toBe(1);
      expect(leak.stdout + leak.stderr).toContain("leak.txt");
      expect(world.git(["log", "--all", "--oneline", `-S${secret}`])).toBe("");
      await tenant.expectEmpty();
    },
  );

  test(
    "a review runs in a seat there, with its diff and a checkout that it cannot change",
    SLOW,
    async () => {
      const look = "cat $OMH_PR_DIFF; ls -d /omh/pod; echo x >$OMH_CHECKOUT/README.md";
      const agents = { ...FRESH, rex: ["--policy", "read-only"] };
      const { world, tenant, asked } = await crewIn(
        [{ shell: look }, result("approved", "fine")],
        {},
        agents,
      );
      world.git(["switch", "-qc", "topic"]);
      world.write("README.md", "reviewed\n");
      world.git(["commit", "-qam", "Change"]);
      world.git(["switch", "-q", "main"]);
      const job = await world.json(["agent", "review", "rex", "--base", "topic", "--lead", "ada", "SEAT"]);
      expect(job).toMatchObject({ state: "succeeded", seat: true });
      expect(asked("SEAT")[1].text).toMatch(/\+reviewed\W+n?\/omh\/pod.*Read-only file system/s);
      expect((await world.json(["s"])).sessions).toEqual([]);
      await tenant.expectEmpty();
    },
  );

  test(
    "a pod outlives its daemon and is adopted, and neither its work nor the user's is lost",
    SLOW,
    async () => {
      const { world, tenant, queue, daemon, kill, until, heard, letGo, asked } = await crewIn([
        COMMIT,
        HOLD,
        result("implemented", "ran"),
      ]);
      const first = await daemon();
      const id = await queue("implement", "ada", "ADOPT");
      await heard("ADOPT", 2);
      await kill(first);
      await letGo();
      await heard("ADOPT", 3);

      const [{ worktree, away }] = (await world.json(["s"])).sessions;
      expect(away).toBe(id);
      for (const name of ["runs", "mine"]) world.write(join(worktree, name), "edited here\n");
      for (const words of [["shell", "-c", "git commit -am Mine"], ["sync"], ["undo"]])
        expect((await world.omh(["s01", ...words])).stderr).toContain("in a Kubernetes pod until j1 ends");
      expect((await world.omh(["s01", "rm"])).stderr).toContain("the work of j1, which is still in its pod");

      // The next daemon dies too, between fetching the work and landing it, and then the pod goes.
      const record = () => JSON.parse(readFileSync(join(world.home, `kubernetes/pods/${id}.json`), "utf8"));
      const stall = async () => {
        const second = await daemon();
        await expect.poll(() => record().isHeld, PATIENT).toBe(true);
        await kill(second);
      };
      await withLock(`work-${record().session.repo.key}-s01`, stall, {
        directory: join(world.home, "locks"),
      });
      await tenant.kubectl("delete", "pod", record().pod.name);

      await daemon();
      const commits = [{ subject: "Run" }, { subject: "Work in progress" }];
      const { branch } = await until(id, { state: "succeeded", attempts: 1, commits });
      expect(asked("ADOPT")).toHaveLength(3);
      expect(world.git(["show", `${branch}:runs`, `${branch}:mine`])).toBe("ran\nedited here");
      const [, kept] = /yours are in (\S+):/.exec(await world.ok(["job", "events", id]))!;
      expect(readFileSync(join(kept, "work/runs"), "utf8")).toBe("edited here\n");
      await tenant.expectEmpty();
      expect(await world.ok(["s01", "rm"])).toContain("s01");
    },
  );

  test("a job waits out an API server that does not answer, and is not run again", SLOW, async () => {
    const { world, tenant, queue, daemon, until, heard, letGo, asked } = await crewIn([
      COMMIT,
      HOLD,
      result("implemented", "ran"),
    ]);
    const api = { host: NODE, port: 6443 };
    const { port, cut } = await relay(api);
    world.write(
      world.env.KUBECONFIG,
      readFileSync(world.env.KUBECONFIG, "utf8").replace(":6443", `:${port}`),
    );
    await daemon();
    const id = await queue("implement", "ada", "OUTAGE");
    await heard("OUTAGE", 2);
    cut();
    await until(id, {
      state: "running",
      why_stuck: expect.stringMatching(/the cluster test did not .*ECONNREFUSED/),
    });
    await letGo();
    await heard("OUTAGE", 3);
    await relay(api, NODE, port);
    await until(id, { state: "succeeded", attempts: 1, commits: [{ subject: "Run" }] });
    expect(asked("OUTAGE")).toHaveLength(3);
    await tenant.expectEmpty();
  });

  test("a job whose pod is deleted, and then evicted, runs again and lands once", SLOW, async () => {
    const { world, tenant, queue, daemon, until, heard, letGo } = await crewIn([
      COMMIT,
      HOLD,
      result("implemented", "ran"),
    ]);
    await daemon();
    const id = await queue("implement", "ada", "AGAIN");
    await heard("AGAIN", 2);
    await tenant.kubectl("delete", "pod", (await tenant.pods())[0].metadata.name, "--wait=false");
    await heard("AGAIN", 4);
    const { name, namespace } = (await tenant.pods())[0].metadata;
    const eviction = JSON.stringify({
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name, namespace },
    });
    await kubectl(
      ["create", "--raw", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, "-f", "-"],
      eviction,
    );
    await heard("AGAIN", 6);
    await letGo();
    const job = await until(id, { state: "succeeded", attempts: 3, commits: [{ subject: "Run" }] });
    expect(world.git(["show", `${job.branch}:runs`])).toBe("ran");
    await tenant.expectEmpty();
  });

  test("cancelling removes the pod, once its work is on the host", SLOW, async () => {
    const { world, tenant, queue, daemon, until, heard, inPod } = await crewIn([COMMIT, HOLD]);
    await daemon();
    const id = await queue("implement", "ada", "CANCEL");
    await heard("CANCEL", 2);
    await inPod("truncate", "-s", "3G", "/work/huge");
    const { code, stderr } = await world.omh(["job", "cancel", id]);
    expect([code, stderr]).toEqual([0, expect.stringContaining("too large to fetch")]);
    await inPod("rm", "/work/huge");
    const { session } = await until(id, { state: "cancelled" });
    await tenant.expectEmpty();
    expect(await world.ok([session, "log"])).toContain("Run");
  });

  test(
    "no node and no quota are reasons to wait, and no image or memory is a clear failure",
    SLOW,
    async () => {
      // Many small processes, so that the harness is the largest when the kernel has to choose.
      const hog = `echo kept >work.txt
      while pgrep -x claude >/dev/null; do { head -c 30M /dev/zero; sleep 30; } | tail -c 30M >/dev/null & sleep 0.1; done`;
      const kubernetes = { node_selector: { pool: "agents" }, memory_limit: "600Mi" };
      const { world, tenant, queue, daemon, until } = await crewIn([{ shell: hog }, HOLD], {
        jobs: { kubernetes },
      });
      await tenant.kubectl("create", "quota", "room", "--hard=pods=1");
      await daemon();
      const id = await queue("implement", "ada", "HOG");
      await until(id, { state: "running", why_stuck: expect.stringMatching(/unschedulable: .*selector/) });
      await kubectl(["label", "--overwrite", "node/node", "pool=agents"]);
      await until(id, {
        state: "running",
        why_stuck: expect.stringMatching(/quota: room, requested: pods=1/),
      });
      await tenant.kubectl("delete", "quota", "room");
      const { session } = await until(id, { state: "failed", fault: { code: "out_of_memory" } });
      expect(await world.ok([session, "diff"])).toContain("work.txt");
      await tenant.expectEmpty();

      // As if the registry had dropped the images since they were pushed.
      const receipts = join(world.home, "kubernetes/pushed");
      for (const name of readdirSync(receipts)) {
        const reference = JSON.parse(readFileSync(join(receipts, name), "utf8")).reference.replace(
          "/omh/",
          "/emptied/",
        );
        world.write(join(receipts, `${digest(reference)}.json`), JSON.stringify({ format: 1, reference }));
      }
      configure(world, { jobs: { kubernetes: { registry: `${REGISTRY}/emptied` } } });
      const second = await queue("ask", "ada", "HOG");
      await until(second, { state: "failed", fault: { code: "image_pull_failed" } });
      await kubectl(["label", "node/node", "pool-"]);
      await tenant.expectEmpty();
    },
  );

  test("doctor checks the cluster with a real pod", SLOW, async () => {
    const { world, tenant } = await crewIn([]);
    const { checks } = JSON.parse((await world.omh(["--json", "doctor", "claude"])).stdout);
    const rows = checks.filter(({ name }) => name.startsWith("cluster-"));
    expect(rows.map(({ name, status, detail }) => (status === "pass" ? name : detail))).toEqual([
      "cluster-pod",
      "cluster-files",
      "cluster-policy",
    ]);
    await tenant.expectEmpty();
  });
});
