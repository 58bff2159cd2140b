import { join } from "node:path";
import { expect, test } from "vitest";
import { writeBashAdapter } from "../support/adapters.ts";
import { fixtureImage, projectWorld } from "../support/projects.ts";
import { holdings, testEngine } from "../support/teardown.ts";

const BUILD_MS = 900_000;

/** Like the official image, it starts as root, gives its data folder to `postgres` and becomes that user. */
const POSTGRES = `
mkdir -p /etc/postgresql-common && echo "create_main_cluster = false" >/etc/postgresql-common/createcluster.conf
apt() { apt-get -o Acquire::https::CAInfo="$SSL_CERT_FILE" -o Dpkg::Options::=--force-confold "$@"; }
apt update && apt install -y --no-install-recommends postgresql
cat >/usr/local/bin/start-postgres <<'END'
#!/bin/sh -e
PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
as="setpriv --reuid postgres --regid postgres --clear-groups"
chown postgres "$PGDATA"
[ -e "$PGDATA/PG_VERSION" ] || $as initdb --no-sync --auth trust --username "$POSTGRES_USER"
exec $as postgres "$@"
END
chmod +x /usr/local/bin/start-postgres`;

const compose = (image: string) => `
services:
  postgres:
    image: ${image}
    command: start-postgres -c cluster_name=from-compose
    environment: { PGDATA: /data, POSTGRES_USER: "\${DB_USER:-shop}" }
    ports: ["5432:5432"]
    volumes: [data:/data, ".:/checkout"]
    privileged: true
    healthcheck: { test: [CMD, pg_isready, -h, localhost] }
  broken:
    image: ${image}
    command: sh -c 'echo no such setting; exit 4'
    expose: [1234]
`;

const HARNESS = `printf '#!/usr/bin/env node\\nconsole.log(process.execPath)\\n' >/usr/local/bin/agent-cli
chmod +x /usr/local/bin/agent-cli`;

test("a checkout gets its declared Node and its packages, and each session its own PostgreSQL", {
  timeout: BUILD_MS,
}, async () => {
  const sql = (query: string) => `psql -qAt -h postgres -U shop postgres -c "${query}"`;
  const world = projectWorld({
    ".nvmrc": "v22.22.3\n",
    "package.json": '{"packageManager": "npm@10.99.0"}',
    "compose.yaml": compose(await fixtureImage("postgres", POSTGRES)),
    ".omh/settings.toml": `packages = ["postgresql-client"]\nservices = ["postgres"]
      setup = '${sql("create table orders (id int)")}'`,
  });
  writeBashAdapter(world, "scripted", HARNESS);
  world.write(join(world.home, "hooks/lint.json"), '{"on": "turn-end", "run": "shellcheck *.sh"}');
  const run = (script: string, before: string[] = []) => world.omh([...before, "scripted", "-ec", script]);
  expect((await run("true")).stderr).toMatch(/services.*omh repo trust/s);
  const trusted = await world.omh(["repo", "trust", "--yes"]);
  expect(trusted.stdout + trusted.stderr).toContain("compose.yaml");

  const first = await run(
    `node -p process.version 2>&1; agent-cli; ${sql("insert into orders values (1); show cluster_name")}`,
  );
  expect(first.stdout, first.stderr).toBe("v22.22.3\n/usr/bin/node\nfrom-compose\n");
  expect(first.stderr).toMatch(
    /package.json asks for npm 10.99.0, which cannot be had: the sandbox has 10\./,
  );
  expect(first.stderr).toContain("dropped the hook lint: the sandbox has no shellcheck");
  expect(first.stderr).toContain("postgres runs without: privileged, the host mount at /checkout");

  const count = async (before: string[]) => (await run(sql("select count(*) from orders"), before)).stdout;
  expect(await count(["--new"])).toBe("0\n");
  expect(await count(["s01"])).toBe("1\n");

  const services = async () =>
    (await holdings(world.home)).containers.filter(({ labels }) => labels["omh.kind"] === "service");
  const [{ id }] = await services();
  const details = await (await testEngine()).ask("inspect", (client) => client.getContainer(id).inspect());
  expect(details.HostConfig.Privileged).toBe(false);
  expect(details.HostConfig.PortBindings ?? {}).toEqual({});
  expect(details.Mounts.map(({ Type }) => Type)).toEqual(["volume"]);

  await world.ok(["s", "down", "--all"]);
  expect((await services()).map(({ running }) => running)).toEqual([false, false]);
  expect(await count(["s01"])).toBe("1\n");
  await world.ok(["repo", "set", "sandbox_pids", "999"]);
  expect(await count(["s01"])).toBe("1\n");

  await world.ok(["repo", "set", "services", '["broken"]']);
  const broken = await run("echo usable", ["s01"]);
  expect(broken.stdout).toBe("usable\n");
  expect(broken.stderr).toMatch(/broken is not up: it exited with status 4\n.*no such setting/);

  for (const session of ["s01", "s02"]) await world.ok([session, "rm", "--yes"]);
  expect(await services()).toEqual([]);
  expect((await holdings(world.home)).volumes.filter(({ labels }) => labels["omh.session"])).toEqual([]);
});

test("a devcontainer's Dockerfile builds the sandbox, from the files that were accepted", {
  timeout: BUILD_MS,
}, async () => {
  const owner = `${process.pid}-${Date.now()}`;
  const dockerfile = `FROM ${await fixtureImage()}\nARG WORD\nCOPY . /context\nRUN echo $WORD >/word\nLABEL test=${owner}\nUSER nobody\n`;
  const devcontainer = `{ // with a comment
    "build": { "dockerfile": "Dockerfile", "context": "../tools", "args": { "WORD": "built" } },
    "containerEnv": { "GREETING": "hello" },
    "postCreateCommand": "echo created > made",
    "mounts": ["source=/,target=/host,type=bind"],
  }`;
  const files = {
    ".devcontainer/Dockerfile": dockerfile,
    ".devcontainer/devcontainer.json": devcontainer,
    "tools/deep/tracked": "",
  };
  const world = projectWorld(files, [{ test: owner }]);
  await world.ok(["repo", "disable", "codegraph"]);
  world.write("tools/.env", "TOKEN=untracked");
  await world.ok(["repo", "set", "devcontainer", "true"]);
  expect((await world.omh(["shell", "-c", "true"])).stderr).toMatch(/Dockerfile copies.*omh repo trust/s);
  await world.ok(["repo", "trust", "--yes"]);

  const script =
    "cat /word made; echo $GREETING; whoami; test ! -e /host; find /context -type f ! -name .omh.Dockerfile";
  const { stdout, stderr } = await world.omh(["shell", "-ec", script]);
  expect(stdout, stderr).toBe("built\ncreated\nhello\nagent\n/context/deep/tracked\n");
  expect(stderr).toMatch(/never honoured.*: mounts/);
});
