import type { Reporter } from "../../core/reporter.ts";
import { mask } from "../../secrets/masking/mask.ts";
import { tidying } from "../interruption.ts";
import { confirmDialog, type Dialog, textDialog } from "./dialog.ts";

/** Long enough for a key that was meant for what the screen showed before. */
const DEAF_MS = 500;

/** An operation asks whenever it gets there, so its dialog takes no answer at first. */
function deafAtFirst<T>(dialog: Dialog<T>): Dialog<T> {
  let shownAt = Number.POSITIVE_INFINITY;
  return {
    ...dialog,
    onShown() {
      shownAt = performance.now();
    },
    press: (input, key) => (performance.now() - shownAt < DEAF_MS ? undefined : dialog.press(input, key)),
  };
}

export interface ReporterScreen {
  /** Undefined if the user cancels. */
  answer<T>(dialog: Dialog<T>): Promise<T | undefined>;
  showProgress(text: string | undefined): void;
}

/** Asks an operation's questions as dialogs. `carryOut` collects what it says. */
export function dialogReporter(title: string, { answer, showProgress }: ReporterScreen): Reporter {
  return {
    notice() {},
    warn() {},
    tidying,
    confirm: async (question) => (await answer(deafAtFirst(confirmDialog(title, mask(question))))) ?? false,
    ask: (question) => answer(deafAtFirst(textDialog(title, mask(question)))),
    async progress(what, work) {
      showProgress(mask(what));
      try {
        return await work((step) => showProgress(mask(`${what}: ${step}`)));
      } finally {
        showProgress(undefined);
      }
    },
  };
}
