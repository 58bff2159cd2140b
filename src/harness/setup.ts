import type { Settings } from "../profile/settings-schema.ts";
import type { Adapter } from "./adapter.ts";
import type { Setup } from "./schema.ts";
import { fill } from "./template.ts";

export interface StandIn {
  url: string;
}

export interface Circumstances {
  settings: Pick<Settings, "approvals">;
  standIn: StandIn | undefined;
  /** The key variables that the sandbox will see. Only their names matter. */
  keys?: Readonly<Record<string, string>>;
  hasLoginOutside?: boolean;
}

/** The parts of an adapter that apply to one launch. A later one wins. */
export function setupsFor(
  adapter: Adapter,
  { settings, standIn, keys = {}, hasLoginOutside }: Circumstances,
): Setup[] {
  const provider = adapter.providers.find((one) => one.keys.some((key) => key in keys));
  const model = standIn ? adapter["stand-in"] && fill(adapter["stand-in"], { url: standIn.url }) : provider;
  const outside = hasLoginOutside && { args: [], unless: [], env: {}, files: adapter.auth["outside-files"] };
  return [
    adapter.always,
    adapter.approvals[settings.approvals],
    ...(outside ? [outside] : []),
    ...(model ? [model] : []),
  ];
}
