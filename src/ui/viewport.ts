/** The part of a long list that is in view. */
export class Viewport {
  top = 0;
  height = 1;

  /** Moves as little as it takes to show line `at`. */
  reveal(at: number, height: number): void {
    this.top = Math.max(at - height + 1, Math.min(this.top, at));
  }

  cut<T>(lines: T[], height: number): T[] {
    this.height = height;
    this.top = Math.max(0, Math.min(this.top, lines.length - height));
    return lines.slice(this.top, this.top + height);
  }

  position(length: number): string {
    return length > this.height ? `${this.top + 1}-${this.top + this.height} of ${length}` : "";
  }
}
