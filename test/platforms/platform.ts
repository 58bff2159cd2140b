const DOCKER = {
  engine: /^Docker (2[89]|[3-9]\d)\./,
  store: "overlay2",
  rootless: false,
  inVirtualMachine: false,
  reachesLoopback: true,
};
const PODMAN = { ...DOCKER, engine: /^Podman [5-9]\./, store: "overlay" };

/** What each engine of engine.sh is. Its rootless engines have no cgroups, so they cannot pause or limit. */
const PLATFORMS = {
  "docker-overlay2": DOCKER,
  "docker-containerd": { ...DOCKER, store: "overlayfs" },
  "rootless-docker": { ...DOCKER, rootless: true, reachesLoopback: false },
  podman: PODMAN,
  "rootless-podman": { ...PODMAN, rootless: true },
  vm: { ...DOCKER, inVirtualMachine: true },
};

export const PLATFORM = PLATFORMS[process.env.OMH_TEST_PLATFORM as keyof typeof PLATFORMS];
