/** The one file in which a sandbox is told the names of the credentials that it holds anyway. */
import { GUEST } from "../../core/paths.ts";
import { jsonStore } from "../../core/store.ts";
import type { Mask } from "./marks.ts";

export const GIVEN_FILE = "marks.json";
export const givenStore = jsonStore<{ masks: Mask[] }>(1);

/** For programs in the sandbox. */
export const givenMasks = (): Mask[] => givenStore.read(`${GUEST.net}/${GIVEN_FILE}`)?.masks ?? [];
