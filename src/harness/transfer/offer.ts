import { isoNow } from "../../core/context.ts";
import type { Reporter } from "../../core/reporter.ts";
import { jsonStore } from "../../core/store.ts";
import { inHome } from "../../home/layout.ts";
import { loadAdapter } from "../adapter.ts";
import { adapterNames } from "../names.ts";
import { importSetup } from "./import.ts";
import { tally } from "./outcome.ts";

const offers = jsonStore<{ offeredAt: string }>(1);

/** Offers each setup that is on this machine, once. With nobody to ask, the offer waits for another time. */
export async function offerImport(reporter: Reporter): Promise<void> {
  const record = inHome.importOffer();
  if (offers.read(record)) return;
  for (const adapter of adapterNames().map(loadAdapter)) {
    const { name, title = name } = adapter;
    const found = await importSetup({ adapter, dryRun: true });
    for (const { message } of found.unread)
      reporter.warn(`${message}. Once that is mended: omh import ${name}`);
    if (!tally(found.outcomes)) continue;
    const wanted = await reporter.confirm(
      `Your ${title} setup has ${tally(found.outcomes)}. Copy it in, so that sandboxes have it?`,
    );
    if (wanted === undefined) return;
    if (!wanted) {
      reporter.notice(`to copy it later: omh import ${name}`);
      continue;
    }
    const { outcomes } = await importSetup({ adapter, dryRun: false });
    reporter.notice(`copied ${tally(outcomes)}`);
    for (const outcome of outcomes.filter(({ note }) => note)) {
      reporter.notice(`${outcome.status} ${outcome.kind}/${outcome.name}: ${outcome.note}`);
    }
  }
  offers.write(record, { offeredAt: isoNow() });
}
