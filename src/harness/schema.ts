import * as z from "zod/mini";
import { GUEST } from "../core/paths.ts";

/** The four moments that a hook can name, and those that omh alone listens to. */
export const MOMENTS = [
  ...["session-start", "prompt", "before-tool", "after-tool"],
  ...["turn-end", "asking", "idle"],
] as const;
export type Moment = (typeof MOMENTS)[number];

/** `~/x` and `$HOME/x` as the sandbox sees them. */
export function guestPath(path: string): string {
  return path.replace(/^(~|\$HOME)(?=\/)/, GUEST.home);
}

function isPlace(path: string): boolean {
  const inside = [GUEST.home, GUEST.work].some((root) => guestPath(path).startsWith(`${root}/`));
  return inside && !path.split("/").includes("..");
}

/** A function, so that a launch with no harness does not pay for building it. */
export function adapterSchema() {
  const optional = z.optional;
  const table = z.strictObject;
  const text = z.string().check(z.minLength(1, "must not be empty"));
  const list = <T extends z.ZodMiniType>(item: T) => z.prefault(z.array(item), []);
  const map = <T extends z.ZodMiniType>(value: T) => z.prefault(z.record(z.string(), value), {});
  const words = list(z.string());
  const url = z.string().check(z.refine(URL.canParse, "must be a URL"));
  const anything = z.record(z.string(), z.unknown());

  const written = z.string().check(z.refine(isPlace, "must start with ~/ or /work/, with no .. in it"));
  const place = z.pipe(written, z.transform(guestPath));
  const mergeable = z.regex(/\.(json|toml|ya?ml)$/, "must end in .json, .toml or .yml");
  const document = z.pipe(written.check(mergeable), z.transform(guestPath));

  const setup = {
    args: words,
    /** `args` are left out when the user passes one of these. */
    unless: words,
    /** `args` are repeated before this flag of the user's, which would otherwise replace them. */
    "again-before": optional(text),
    env: map(z.string()),
    files: z.prefault(z.record(written.check(mergeable), anything), {}),
  };
  const optionalSetup = z.prefault(table(setup), {});

  const capability = {
    path: place,
    also: list(place),
    /** Where the harness keeps the same thing on the host. */
    import: optional(z.union([text, z.array(text)])),
    verify: optional(text),
    ready: optional(text),
  };
  const documents = table({
    ...capability,
    render: z.enum(["markdown", "toml", "skills"]),
    fields: z.prefault(anything, {}),
    /** The front matter that the harness understands; `*` is all of it. */
    keep: words,
    /** The harness's spelling of `$ARGUMENTS`. */
    arguments: optional(text),
  });
  const hookFields = table({ tool: optional(text), file: optional(text), command: optional(text) });
  const reader = table({
    where: z.prefault(anything, {}),
    /** Records that share this field describe one reply, and count once. */
    once: optional(text),
    /** The message comes in pieces, one a record. */
    pieces: z.prefault(z.boolean(), false),
    /** `input` counts the cached tokens too. */
    "input-includes-cache": z.prefault(z.boolean(), false),
    session: optional(text),
    model: optional(text),
    message: optional(text),
    error: optional(text),
    input: optional(text),
    output: optional(text),
    "cache-read": optional(text),
    "cache-write": optional(text),
    cost: optional(text),
  });

  return table({
    name: z.string().check(z.regex(/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/, "must be lower-case words joined by -")),
    title: optional(text),
    bin: text,
    version: text,
    conda: list(
      z.string().check(z.regex(/^\w[\w.=-]*$/, 'must be a package of conda-forge, as in "nodejs=24"')),
    ),
    install: text,
    /** The file that `[harness.<name>]` is merged into. */
    settings: optional(document),
    transcripts: optional(place),
    /** Other files that resuming a conversation needs, as patterns. */
    conversations: list(place),

    creds: list(place),
    token: list(place),
    "token-probe": optional(table({ run: text, ready: optional(text) })),
    login: optional(text),
    auth: z.prefault(
      table({
        /** The arguments that log in. With none, the user does it on the harness's own screen. */
        args: words,
        /** The top-level keys of a token file that are the login, where the file holds more. */
        only: words,
        /** Variables that make the harness use a stored login. */
        env: map(z.string()),
        /** Whether a refresh token works only once. */
        rotates: z.prefault(z.boolean(), true),
        /** Paths in the harness's own settings that send a key elsewhere. `*` stands for a provider's name. */
        "base-url-settings": words,
        /** A login that shows a token, found by `pattern`, which is then stored as the variable `key`. */
        "long-lived": optional(table({ args: words, key: text, pattern: text, stores: optional(text) })),
        /** Said before a login: what omh will store in `{{file}}`, and the provider's terms for that. */
        stores: optional(text),
        /** The tokens that the gateway holds, and the base URLs to which it adds each. */
        held: list(
          table({
            file: optional(place),
            token: text,
            urls: z.array(url),
            /** More of them, which tell about the account, and which a seat does without. */
            also: list(url),
            calls: words,
            variable: optional(text),
          }),
        ),
        /** The claims of a web token that its placeholder keeps. */
        claims: words,
        /** Keys to merge into configuration files while the login is outside. */
        "outside-files": setup.files,
        /** Where the harness renews a login. Only the login keeper reaches them untouched. */
        "refresh-hosts": words,
        refresh: list(
          table({
            ...{ file: optional(place), token: text, expires: text, lifetime: optional(text) },
            /** A script in which the harness renews the login. Without it, omh sends the request described below. */
            run: optional(text),
            ...{
              url: optional(url),
              form: z.prefault(z.boolean(), false),
              body: map(z.string()),
              save: map(text),
            },
            /** Another way to write an entry of `held`. */
            api: optional(table({ "base-url": url, "base-url-variable": optional(text), also: words })),
          }).check(
            z.refine(({ run, url }) => Boolean(run) !== Boolean(url), "must have one of `run` and `url`"),
          ),
        ),
        mirror: optional(table({ file: document, run: text })),
        mcp: optional(
          table({
            args: words,
            token: place,
            only: words,
            /** Where a server's login is in the token file, and the paths of its parts. */
            refresh: optional(
              table({
                ...{ under: optional(text), client: text, secret: optional(text) },
                ...{ token: text, expires: text, save: map(text) },
              }),
            ),
          }),
        ),
      }),
      {},
    ),
    hosts: words,
    /** What it calls of its own accord and does without. They are refused, but the user is not asked to allow them. */
    "unneeded-hosts": words,
    providers: list(
      table({
        name: text,
        keys: z.array(text),
        "base-url": text,
        "base-url-variable": optional(text),
        /** Such as `Authorization: Bearer {{key}}`. */
        header: text,
        ...setup,
      }),
    ),

    /** Variables that could turn the harness away from its profile, each with the value that it gets, or "" for none. */
    reserved: map(z.string()),
    always: optionalSetup,
    approvals: z.prefault(table({ off: optionalSetup, ask: optionalSetup }), {}),
    args: z.prefault(
      table({
        headless: optional(z.array(z.string())),
        "headless-resume": optional(z.array(z.string())),
        "headless-command": optional(z.array(z.string())),
        "first-prompt": optional(z.array(z.string())),
        resume: optional(z.array(z.string())),
        continue: optional(z.array(z.string())),
        model: optional(z.array(z.string())),
      }),
      {},
    ),
    read: z.prefault(
      table({
        output: list(reader),
        transcript: list(reader),
        cumulative: optional(z.boolean()),
        /** The lines that give a conversation a name: in `file`, or else in its transcript. */
        names: optional(table({ file: optional(place), session: text, name: text })),
      }),
      {},
    ),
    "stand-in": optional(table({ protocol: z.enum(["anthropic", "responses", "chat", "gemini"]), ...setup })),

    tools: z.prefault(
      table({ edit: words, read: words, shell: words, search: words, "search-commands": words }),
      {},
    ),
    capabilities: z.prefault(
      table({
        rules: optional(
          table({
            ...capability,
            render: z.prefault(z.literal("document"), "document"),
            /** The project's rules files that the harness finds by itself: it reads the first that exists. */
            project: words,
            /** Whether it follows `@file` in them. */
            imports: z.prefault(z.boolean(), false),
          }),
        ),
        skills: optional(table({ ...capability, render: z.prefault(z.literal("folders"), "folders") })),
        commands: optional(documents),
        subagents: optional(documents),
        mcp: optional(
          table({
            ...capability,
            path: document,
            also: list(document),
            render: z.prefault(z.literal("servers"), "servers"),
            key: z.prefault(text, "mcpServers"),
            /** The harness's spelling of a variable, with NAME for its name. */
            variable: optional(text.check(z.includes("NAME", "must contain NAME"))),
            /** The key that lists the variables which a server inherits, where it inherits none by default. */
            inherit: optional(text),
            /** For a harness that starts a turn without waiting for its servers. */
            "joins-late": optional(z.boolean()),
            stdio: optional(anything),
            http: optional(anything),
            sse: optional(anything),
          }),
        ),
        hooks: optional(
          table({
            ...capability,
            render: z.enum(["groups", "list", "plugin"]),
            key: z.prefault(text, "hooks"),
            /** More keys for each handler, such as a timeout. */
            handler: z.prefault(anything, {}),
            "timeout-unit": z.prefault(z.enum(["s", "ms"]), "s"),
            /** The project's JSON files in which the harness finds hooks by itself. */
            project: words,
            /** Whether those files can switch a hook off by its `name`, and replace the whole table. */
            "project-can-drop": z.prefault(z.boolean(), false),
            /** The key of the settings that holds a hash for each hook, in a harness that runs no other. */
            trust: optional(text),
            plugin: optional(text),
            events: z.partialRecord(z.enum(MOMENTS), z.union([text, z.array(text)])),
            fields: z.prefault(hookFields, {}),
            "fields-by-tool": map(hookFields),
            inject: z.prefault(z.partialRecord(z.enum(MOMENTS), text), {}),
            refuse: optional(text),
            /** For a harness that can exit without announcing the end of its last turn. */
            "turn-ends-at-exit": z.prefault(z.boolean(), false),
          }),
        ),
      }),
      {},
    ),
  });
}

export type AdapterData = z.output<ReturnType<typeof adapterSchema>>;
export type Setup = AdapterData["always"];
export type Provider = AdapterData["providers"][number];
export type Reader = AdapterData["read"]["output"][number];
export type Binding<C extends keyof AdapterData["capabilities"]> = NonNullable<
  AdapterData["capabilities"][C]
>;
