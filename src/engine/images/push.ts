import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { context, userHome } from "../../core/context.ts";
import { ignored, ignoredAs } from "../../core/debug.ts";
import { messageOf, OmhError } from "../../core/errors.ts";
import { readText } from "../../core/files.ts";
import type { Engine } from "../engine.ts";
import { EngineUnreachable, reasonOf } from "../errors.ts";
import { followProgress } from "./build.ts";
import { removeImage } from "./store.ts";

const HUB = "https://index.docker.io/v1/";

interface DockerConfig {
  auths?: Record<string, { auth?: string; identitytoken?: string }>;
  credHelpers?: Record<string, string>;
  credsStore?: string;
}

/** The name under which `docker login` keeps a registry. */
function serverOf(reference: string): string {
  const [host = ""] = reference.split("/");
  return /[.:]|^localhost$/.test(host) && host !== "docker.io" ? host : HUB;
}

async function askHelper(helper: string, server: string): Promise<object> {
  const asking = promisify(execFile)(`docker-credential-${helper}`, ["get"], { env: context().env });
  asking.child.stdin?.on("error", ignored).end(server);
  // A helper fails when it has no login, and the registry may need none.
  const { Username, Secret } = JSON.parse((await asking.catch(ignoredAs({ stdout: "{}" }))).stdout);
  return Username === "<token>" ? { identitytoken: Secret } : { username: Username, password: Secret };
}

/** What `docker login` stored for an image's registry. The engine itself keeps no logins. */
export async function loginFor(
  reference: string,
  folder = context().env.DOCKER_CONFIG || join(userHome(), ".docker"),
): Promise<object> {
  const { auths, credHelpers, credsStore }: DockerConfig = JSON.parse(
    readText(join(folder, "config.json")) ?? "{}",
  );
  const serveraddress = serverOf(reference);
  const helper = credHelpers?.[serveraddress] ?? credsStore;
  if (helper) return { ...(await askHelper(helper, serveraddress)), serveraddress };
  const { auth = "", identitytoken } = auths?.[serveraddress] ?? auths?.[`https://${serveraddress}`] ?? {};
  const [username, password] = Buffer.from(auth, "base64").toString().split(/:(.*)/s);
  return { username, password, identitytoken, serveraddress };
}

/** Pushes an image under another name, which does not stay on the engine. */
export async function pushImage(engine: Engine, local: string, reference: string): Promise<void> {
  const [repo = "", tag] = reference.split(/:(?=[^:]*$)/);
  try {
    const authconfig = await loginFor(reference);
    await engine.ask(`name ${reference}`, (client) => client.getImage(local).tag({ repo, tag }));
    await followProgress(
      engine,
      (client) => client.getImage(repo).push({ tag, authconfig }),
      () => {},
    );
  } catch (error) {
    if (error instanceof EngineUnreachable) throw error;
    throw new OmhError("image_failed", `${reference} could not be pushed`, {
      evidence:
        error instanceof SyntaxError
          ? "Docker's config.json is damaged"
          : reasonOf(error) || messageOf(error),
      remedy: `Check jobs.kubernetes.registry, and log in: docker login ${serverOf(reference)}`,
    });
  } finally {
    await removeImage(engine, reference).catch(ignored);
  }
}
