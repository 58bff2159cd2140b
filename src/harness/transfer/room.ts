import { OmhError } from "../../core/errors.ts";
import { listNames } from "../../core/files.ts";
import { MAX_DOCUMENTS_BYTES, MAX_FILES } from "../../profile/entries.ts";

/** What a folder of the catalogue can still take. Past its limits, every launch would be refused. */
export class Room {
  private files: number;
  private bytes: number;

  /** `held` is for a folder of documents, whose subfolders and text count too. */
  constructor(
    private readonly folder: string,
    held = { files: 0, bytes: 0 },
  ) {
    this.files = Math.max(listNames(folder).length, held.files);
    this.bytes = held.bytes;
  }

  /** Counts one more entry, or throws. */
  take(bytes = 0): void {
    const past = (limit: string) =>
      new OmhError("limit_exceeded", `${this.folder} would pass its limit of ${limit}`);
    if (this.files >= MAX_FILES) throw past(`${MAX_FILES} files`);
    if (this.bytes + bytes > MAX_DOCUMENTS_BYTES) throw past(`${MAX_DOCUMENTS_BYTES >> 20} MiB`);
    this.files++;
    this.bytes += bytes;
  }
}
