import { digest } from "../core/digest.ts";
import type { Repo } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { registerCheckout } from "../home/checkouts.ts";
import { inHome } from "../home/layout.ts";
import { withLock } from "../home/lock.ts";

/** Something that came with the repository and affects a build, a credential, a mount or egress. */
export interface TrustInput {
  name: string;
  content: string;
}

const store = jsonStore<{ accepted: Record<string, string> }>(1, "now");
const pathOf = (repo: Repo) => inHome.trust(`${repo.key}.json`);
const digestOf = ({ content }: TrustInput) => digest(content, 64);

/** Says of each input whether this content, other content, or nothing was accepted under its name. */
export function acceptanceIn(repo: Repo): (input: TrustInput) => "accepted" | "changed" | "new" {
  let accepted: Map<string, string> | undefined;
  return (input) => {
    accepted ??= new Map(Object.entries(store.read(pathOf(repo))?.accepted ?? {}));
    if (!accepted.has(input.name)) return "new";
    return accepted.get(input.name) === digestOf(input) ? "accepted" : "changed";
  };
}

export function unaccepted(repo: Repo, inputs: TrustInput[]): TrustInput[] {
  const acceptance = acceptanceIn(repo);
  return inputs.filter((input) => acceptance(input) !== "accepted");
}

export async function accept(repo: Repo, inputs: TrustInput[]): Promise<void> {
  if (unaccepted(repo, inputs).length === 0) return;
  await withLock(`trust-${repo.key}`, async () => {
    registerCheckout(repo);
    const added = Object.fromEntries(inputs.map((input) => [input.name, digestOf(input)]));
    store.write(pathOf(repo), {
      accepted: { ...store.read(pathOf(repo))?.accepted, ...added },
    });
  });
}

export async function forgetAccepted(repo: Repo): Promise<void> {
  await withLock(`trust-${repo.key}`, async () => {
    if (!store.read(pathOf(repo))) return;
    registerCheckout(repo);
    store.write(pathOf(repo), { accepted: {} });
  });
}
