/** Settings that are written as code, as XML or as a directive. Each pattern has a key, and then its value. */
const QUOTED = String.raw`("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`;
const FORMS = [
  String.raw`^define\(\s*["'](\w+)["']\s*,\s*${QUOTED}\s*\);?$`,
  String.raw`^["']?([\w.-]+)["']?\s*=>\s*${QUOTED},?$`,
  String.raw`^(?:export )?(?:const|let|var) (\w+)\s*:\s*\w+\s*=\s*${QUOTED};?$`,
  String.raw`^<\w+ (?:key|name)="([^"\s]+)" value=${QUOTED}\s*/?>$`,
  String.raw`^(?:set(?: -\w+)+|setenv) (\w+) (.+)$`,
  String.raw`^(requirepass|[\w.]+[_-](?:password|pass|token|secret|key)) +([^\s=:]\S*)$`,
].map((form) => new RegExp(form));

/** The lines, with each such setting as `key=value`. In Kubernetes' YAML, the key is on the line before. */
export function asAssignments(lines: string[]): string[] {
  return lines.map((line, at) => {
    const name =
      line.startsWith("value:") && /^(?:- )?name: *["']?([\w.-]+)["']?$/.exec(lines[at - 1] ?? "")?.[1];
    if (name) return `${name}=${line.slice("value:".length).trim()}`;
    const [, key, value] = FORMS.find((form) => form.test(line))?.exec(line) ?? [];
    return key ? `${key}=${value}` : line;
  });
}
