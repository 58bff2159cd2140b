import { readSource } from "../../profile/source.ts";

type Settings = Record<string, string>;

/**
 * The dialect of Python's configparser, which INI libraries for JavaScript get wrong: `:` separates as `=` does,
 * a line that is indented further continues a value, and a comment takes a whole line.
 */
function parseInto(sections: Map<string, Settings>, text: string): void {
  let section: Settings = {};
  let open: { key: string; indent: number } | undefined;
  for (const line of text.split("\n").filter((each) => !/^\s*([#;]|$)/.test(each))) {
    const indent = line.search(/\S/);
    if (open && indent > open.indent) {
      section[open.key] = `${section[open.key]}\n${line.trim()}`.trim();
      continue;
    }
    const [, heading, name, value = ""] = /^(?:\[(.+)\]|([^=:]+)[=:](.*))/.exec(line.trim()) ?? [];
    open = name
      ? { key: name.trim().toLowerCase().replaceAll("_", "-").replace(/^--/, ""), indent }
      : undefined;
    if (open) section[open.key] = value.trim();
    if (!heading) continue;
    section = sections.get(heading) ?? {};
    sections.set(heading, section);
  }
}

/** What `pip install` makes of its files. A later file wins, and any file's `[install]` wins over `[global]`. */
export function readPipConfig(paths: string[]): Settings {
  const sections = new Map<string, Settings>();
  for (const path of paths) parseInto(sections, readSource(path) ?? "");
  const { global, install, ...otherCommands } = Object.fromEntries(sections);
  return Object.assign({}, ...Object.values(otherCommands), global, install);
}
