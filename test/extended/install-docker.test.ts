import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { fixtureImage } from "../support/projects.ts";

// It runs as an image's build, which has Debian's real package and cannot touch this machine's services.
const SCRIPT = `
printf '#!/bin/sh\\nexit 0\\n' | tee /usr/sbin/policy-rc.d >theirs
cat >install.sh <<'INSTALL'
${readFileSync(shipped("images", "host", "install-docker.sh"), "utf8")}
INSTALL
sh install.sh >log 2>&1 || { cat log; exit 1; }
set -x
test -x /usr/sbin/dockerd
grep 'policy-rc.d denied execution of start' log
test -z "$(find /etc/systemd /etc/rc?.d -name 'docker.s*' -o -name 'S*docker')"
cmp theirs /usr/sbin/policy-rc.d
`;

test("installing Docker starts and enables no service, and puts the system's policy back", async () => {
  await expect(fixtureImage("docker", SCRIPT)).resolves.toMatch(/^omh\/test-docker:/);
}, 900_000);
