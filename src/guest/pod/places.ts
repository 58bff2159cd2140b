/** What the host and the programs in a pod agree on. */

export const POD = {
  /** All of a job's mounts, by number, as the container that loads them sees them. */
  files: "/omh/files",
  /** What the files were when they were loaded, and where the gateway is. */
  state: "/omh/pod",
  gatewayLoaded: "/omh/grants/loaded",
  gatewayPort: 3128,
  /** The gateway listens here too, and a job's NetworkPolicy does not allow it. */
  canaryPort: 3129,
  /** In the archive of a pod's changes. A file's content is beside it, named for its place in this list. */
  changes: "changes.json",
  /** The exit code of a pod that has more changes than the host will take. */
  tooLarge: 27,
} as const;

/** A folder whose changes go back to the host. */
export interface Root {
  index: number;
  target: string;
  /** The other mounts inside it. */
  covered: string[];
}

export interface Change {
  root: number;
  /** Raw, as `covered` and `target` are: one byte in each character. */
  path: string;
  kind: "file" | "link" | "folder" | "gone";
  /** Where a link leads. */
  target?: string | undefined;
}
