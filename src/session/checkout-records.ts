import type { Repo } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { inHome } from "../home/layout.ts";

const store = jsonStore<Repo>(1);
const pathOf = (key: string) => inHome.checkouts(`${key}.json`);

export const rememberedCheckout = (key: string): Repo | undefined => store.read(pathOf(key));

/** Notes, keys and images outlive a checkout's last session, and prune must still know whose they are. */
export function rememberCheckout({ root, commonDir, key }: Repo): void {
  if (rememberedCheckout(key)?.root !== root) store.write(pathOf(key), { root, commonDir, key });
}
