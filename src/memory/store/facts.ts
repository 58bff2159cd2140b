import { jsonStore } from "../../core/store.ts";

/** What the last launch left beside the notes, for the server in the sandbox and for `omh memory stale`. */
export interface Facts {
  /** The template for a new note's key. */
  surprise: string;
  /** The base set's version. */
  base: string;
  /** A digest of the project's image, the same under every harness. */
  image: string;
  /** Changes when the checkout's team notes do. */
  team: string;
}

export const factsStore = jsonStore<Facts>(1);
