// pack-history SESSION: packs the history that a launch did not wait for. If it fails, the next launch starts another.

import { setPriority } from "node:os";
import { ignored, maskDebugLinesWith } from "../core/debug.ts";
import { mask } from "../secrets/masking/mask.ts";
import { packHistory } from "../workspace/history/background.ts";

maskDebugLinesWith(mask);
// The sandbox is starting meanwhile, and comes first.
setPriority(10);
packHistory(JSON.parse(process.argv[2] ?? "")).catch((error) => {
  ignored(error);
  process.exit(1);
});
