import { context } from "../../core/context.ts";
import { messageOf, OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Engine } from "../engine.ts";
import { EngineUnreachable, reasonOf } from "../errors.ts";
import { obtainRoot, runHostScript } from "../host-script.ts";
import { followProgress } from "./build.ts";
import { loginFor, serverOf } from "./logins.ts";
import { DEBIAN } from "./tags.ts";

export async function pullImage(engine: Engine, reference: string, reporter: Reporter): Promise<void> {
  const authconfig = await loginFor(reference);
  await reporter
    .progress(`Pulling ${reference}`, (step) =>
      followProgress(
        engine,
        (client) => client.pull(reference, { authconfig }),
        (text) => step(text.trim()),
      ),
    )
    .catch((error) => {
      if (error instanceof EngineUnreachable) throw error;
      throw new OmhError("image_failed", `could not pull ${reference}`, {
        evidence: (error instanceof OmhError && error.evidence) || messageOf(error),
        remedy: `Check the name. If the image is private, log in: docker login ${serverOf(reference)}`,
      });
    });
}

async function bootstrap(engine: Engine, whyNotPulled: string, reporter: Reporter): Promise<void> {
  const refuse = (remedy: string) =>
    new OmhError("image_failed", "omh has no base image yet", { evidence: whyNotPulled, remedy });
  const question =
    "Make the base image from Debian's packages instead, as root, installing debootstrap if need be?";
  reporter.notice(whyNotPulled);
  if (!(await reporter.confirm(question))) throw refuse("Make it from Debian's packages: omh setup --yes");
  if (!obtainRoot()) {
    throw refuse(
      "Making it needs Linux with root or sudo. Or name a Debian image that you can pull in OMH_DEBIAN_IMAGE.",
    );
  }
  await reporter.progress(`Making Debian ${DEBIAN.release} from its packages`, async (step) => {
    const script = runHostScript("bootstrap.sh", [DEBIAN.release], step);
    let id = "";
    // Imported nameless, so that an archive cut short by a failure is never taken for the base.
    const imported = followProgress(
      engine,
      (client) => client.importImage(script.output),
      (text) => {
        id = text.trim();
      },
    );
    await Promise.all([
      script.finished,
      imported.catch((error) => script.finished.then(() => Promise.reject(error))),
    ]);
    await nameDebian(engine, id);
  });
}

function nameDebian(engine: Engine, image: string): Promise<unknown> {
  const name = { repo: DEBIAN.repository, tag: DEBIAN.release };
  return engine.ask("name the base image", (client) => client.getImage(image).tag(name));
}

/** Pulls Debian, or makes it from packages where no registry answers. */
export async function obtainDebian(engine: Engine, reporter: Reporter): Promise<void> {
  const source = context().env.OMH_DEBIAN_IMAGE || `debian:${DEBIAN.release}-slim`;
  if (source === "bootstrap") return bootstrap(engine, "OMH_DEBIAN_IMAGE says not to pull Debian", reporter);
  try {
    await pullImage(engine, source, reporter);
  } catch (error) {
    if (error instanceof EngineUnreachable) throw error;
    return bootstrap(engine, reasonOf(error), reporter);
  }
  await nameDebian(engine, source);
}
