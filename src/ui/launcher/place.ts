import { Viewport } from "../viewport.ts";

/** Where the user is on a page. The selection stays with its row when others come and go. */
export class Place {
  tab = 0;
  readonly list = new Viewport();
  pane = new Viewport();
  /** Set once the user has scrolled back from the end of the pane. */
  private holds = false;
  private id: string | undefined;
  private index = 0;

  /** `ids` has one for each row. */
  constructor(
    readonly tabs: readonly string[],
    readonly ids: () => string[],
  ) {}

  get at(): number {
    const ids = this.ids();
    const found = ids.indexOf(this.id ?? "");
    this.index = found >= 0 ? found : Math.max(0, Math.min(this.index, ids.length - 1));
    this.id = ids[this.index];
    return this.index;
  }

  select(index: number): void {
    const ids = this.ids();
    const id = ids[Math.max(0, Math.min(ids.length - 1, index))];
    if (id !== this.id) this.rewind();
    this.id = id;
  }

  showTab(tab: number): void {
    this.tab = (tab + this.tabs.length) % this.tabs.length;
    this.rewind();
  }

  scroll(lines: number): void {
    this.pane.top += lines;
    if (lines < 0) this.holds = true;
  }

  /** Keeps the end of a growing pane in view, unless the user is reading further up. */
  follow(length: number, height: number): void {
    if (this.pane.top >= length - height) this.holds = false;
    if (!this.holds) this.pane.top = length;
  }

  private rewind(): void {
    this.pane = new Viewport();
    this.holds = false;
  }
}
