// Stands in for a network plugin: turns the namespace's NetworkPolicies into nftables rules for the pods' bridge.
import { execFileSync } from "node:child_process";
import * as k8s from "@kubernetes/client-node";

const TABLE = `bridge policies-${process.pid}`;
/** A bridge has no connection tracking, so only the packet that opens a connection is judged. */
const OPENING = "tcp flags & (syn|ack) == syn";

function rulesFor(policies: any[], pods: any[]): string {
  const addressesOf = (selector: any, namespace: string): string[] =>
    pods
      .filter(({ metadata, status }) => metadata.namespace === namespace && status?.podIP)
      .filter(({ metadata }) =>
        Object.entries(selector.matchLabels ?? {}).every(([key, value]) => metadata.labels?.[key] === value),
      )
      .map(({ status }) => status.podIP);
  const chainFor = (type: "Egress" | "Ingress") => {
    const [own, other] = type === "Egress" ? ["saddr", "daddr"] : ["daddr", "saddr"];
    const [allowed, isolated]: string[][] = [[], []];
    for (const { metadata, spec } of policies.filter(({ spec }) => spec.policyTypes.includes(type))) {
      const selected = addressesOf(spec.podSelector, metadata.namespace);
      if (selected.length === 0) continue;
      const match = `ip ${own} { ${selected} }`;
      isolated.push(`${match} ${OPENING} drop`, `${match} ip protocol != tcp drop`);
      for (const rule of spec[type.toLowerCase()] ?? []) {
        const peers = (rule.to ?? rule.from ?? rule._from).flatMap((peer) =>
          addressesOf(peer.podSelector, metadata.namespace),
        );
        const ports = rule.ports ? `tcp dport { ${rule.ports.map(({ port }) => port)} }` : "";
        if (peers.length > 0) allowed.push(`${match} ip ${other} { ${peers} } ${ports} accept`);
      }
    }
    const hook = type === "Egress" ? "prerouting" : "forward";
    return `chain ${hook}-rules {\ntype filter hook ${hook} priority 0\n${[...allowed, ...isolated].join("\n")}\n}`;
  };
  return `add table ${TABLE}\ndelete table ${TABLE}\ntable ${TABLE} {\n${chainFor("Egress")}\n${chainFor("Ingress")}\n}\n`;
}

/** Enforces every policy until the function that it returns is called. */
export async function enforcePolicies(): Promise<() => void> {
  const config = new k8s.KubeConfig();
  config.loadFromFile(process.env.KUBECONFIG!);
  const feeds = [
    k8s.makeInformer<any>(config, "/apis/networking.k8s.io/v1/networkpolicies", () =>
      config.makeApiClient(k8s.NetworkingV1Api).listNetworkPolicyForAllNamespaces(),
    ),
    k8s.makeInformer<any>(config, "/api/v1/pods", () =>
      config.makeApiClient(k8s.CoreV1Api).listPodForAllNamespaces(),
    ),
  ];
  let applied = "";
  let isOn = true;
  const load = (rules: string) => {
    if (rules !== applied) execFileSync("nft", [rules]);
    applied = rules;
  };
  for (const feed of feeds) {
    feed.on("change", () =>
      queueMicrotask(() => isOn && load(rulesFor([...feeds[0].list()], [...feeds[1].list()]))),
    );
    feed.on("error", () => isOn && setTimeout(() => feed.start(), 500));
    await feed.start();
  }
  return () => {
    isOn = false;
    for (const feed of feeds) feed.stop();
    load(rulesFor([], []));
  };
}
