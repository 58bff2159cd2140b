import { OmhError } from "../core/errors.ts";
import type { ImageRoot } from "../core/sandbox.ts";
import type { Repo } from "../core/session.ts";
import type { TrustInput } from "../profile/accepted.ts";
import type { Settings } from "../profile/settings-schema.ts";
import { insideCheckout } from "./committed.ts";
import { type Devcontainer, readDevcontainer } from "./devcontainer.ts";
import { dockerfileRoot } from "./dockerfile.ts";

export interface OwnImage {
  root?: ImageRoot;
  devcontainer?: Devcontainer | undefined;
  /** The files that it was read from. */
  inputs: TrustInput[];
}

/** `base_image` and `dockerfile` outrank a devcontainer's image, whose other keys still count. */
export function ownImage(repo: Repo, settings: Settings): OwnImage {
  if (settings.base_image && settings.dockerfile) {
    throw new OmhError(
      "invalid_settings",
      "`base_image` and `dockerfile` are both set, and a sandbox has one image",
      {
        remedy: "See where each is set with omh repo, then unset one of them.",
      },
    );
  }
  const devcontainer = settings.devcontainer ? readDevcontainer(repo, settings.devcontainer) : undefined;
  const inputs = devcontainer ? [devcontainer.file] : [];
  const reference = settings.base_image ?? (settings.dockerfile ? undefined : devcontainer?.image);
  if (reference) return { root: { kind: "image", reference }, devcontainer, inputs };

  const dockerfile =
    settings.dockerfile && insideCheckout(repo, repo.root, settings.dockerfile, "`dockerfile`");
  const build = dockerfile ? { dockerfile, context: repo.root, args: {} } : devcontainer?.build;
  if (!build) return { inputs };
  const built = dockerfileRoot(repo, build);
  return { root: built.root, devcontainer, inputs: [...inputs, ...built.inputs] };
}
