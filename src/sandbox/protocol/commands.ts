/** The ways in which a request's command runs something in a container. */
import { GUEST } from "../../core/paths.ts";

export const program = (name: string, ...args: (string | number)[]): string[] => [
  `${GUEST.bin}/${name}`,
  ...args.map(String),
];
export const node = (name: string, ...args: (string | number)[]): string[] => [
  GUEST.node,
  ...program(name, ...args),
];
export const bash = (script: string, ...args: string[]): string[] => ["bash", "-c", script, "omh", ...args];
