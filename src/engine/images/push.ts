import { ignored } from "../../core/debug.ts";
import { OmhError } from "../../core/errors.ts";
import type { Engine } from "../engine.ts";
import { EngineUnreachable, reasonOf } from "../errors.ts";
import { followProgress } from "./build.ts";
import { loginFor, serverOf } from "./logins.ts";
import { removeImage } from "./store.ts";

/** Pushes an image under another name, which does not stay on the engine. */
export async function pushImage(engine: Engine, local: string, reference: string): Promise<void> {
  const [repo = "", tag] = reference.split(/:(?=[^:]*$)/);
  const authconfig = await loginFor(reference);
  try {
    await engine.ask(`name ${reference}`, (client) => client.getImage(local).tag({ repo, tag }));
    await followProgress(
      engine,
      (client) => client.getImage(repo).push({ tag, authconfig }),
      () => {},
    );
  } catch (error) {
    if (error instanceof EngineUnreachable) throw error;
    throw new OmhError("image_failed", `${reference} could not be pushed`, {
      evidence: reasonOf(error),
      remedy: `Check jobs.kubernetes.registry, and log in: docker login ${serverOf(reference)}`,
    });
  } finally {
    await removeImage(engine, reference).catch(ignored);
  }
}
