import { existsSync } from "node:fs";
import { OmhError } from "../core/errors.ts";
import { listNames } from "../core/files.ts";
import { removeTree } from "../core/remove.ts";
import { isSessionId } from "../core/session.ts";
import { reasonOf } from "../engine/errors.ts";
import { LABEL } from "../engine/labels.ts";
import { mountedSources } from "../engine/usage.ts";
import { CHECKOUT_PLACES, inHome, omhHome, SESSION_PLACES } from "../home/layout.ts";
import { allSessions, isReplaced, newSession, sessionsWithTraces } from "../home/sessions.ts";
import { withIdLock } from "../session/locks.ts";
import { replaceAliases } from "../session/ssh-aliases.ts";
import { engineFor } from "../session/state.ts";
import { type Checkout, knownCheckouts } from "./checkouts.ts";
import { type EngineResource, type EngineResources, readResources } from "./engine-resources.ts";
import { bytesOnDisk, type Finding, filesFinding, inUse, type Judgement, removable } from "./finding.ts";
import { imageFindings } from "./images.ts";
import { leftoverFindings } from "./leftovers.ts";
import { sessionFinding } from "./sessions.ts";

/** What a checkout's sessions share is kept as long as any of them is, and for the same cause. */
function sharedFate({ state, reason }: Checkout, sessions: Finding[]): Judgement {
  if (state === "live") return inUse(reason);
  const kept = sessions.filter(({ disposition }) => disposition !== "removable");
  const keeper = kept.find(({ disposition }) => disposition === "in use") ?? kept[0];
  if (keeper) return { disposition: keeper.disposition, reason: `kept with ${keeper.name}` };
  return state === "gone" ? removable(reason) : { disposition: state, reason };
}

/** A checkout's notes are the user's work. The rest of its state can be made again. */
async function stateFindings(checkout: Checkout, fate: Judgement): Promise<Finding[]> {
  const { key } = checkout.repo;
  const notes = inHome.notes(key);
  const hasNotes = listNames(inHome.notes(key, "local")).length > 0;
  // Notes that stay need the registry to say whose they are, and so may the jobs that have run.
  const isNamed = hasNotes || existsSync(inHome.jobDatabase());
  const folders = CHECKOUT_PLACES.filter(
    (folder) => !(folder === "notes" && hasNotes) && !(folder === "checkouts" && isNamed),
  );
  const paths = folders
    .flatMap((folder) => [inHome[folder](key), inHome[folder](`${key}.json`)])
    .filter(existsSync);
  const remove = async () => {
    requireNoSessions(checkout);
    await replaceAliases(checkout.repo, undefined);
    for (const path of paths) await removeTree(path);
  };
  // Its sessions are measured in rows of their own.
  const bytes = await bytesOnDisk(
    paths.filter((path) => !SESSION_PLACES.some((folder) => path === inHome[folder](key))),
  );
  const state: Finding = { kind: "files", name: `the state of ${key}`, bytes, remove, ...fate };
  const held = {
    disposition: "holding work",
    reason: "the notes of a checkout that omh cannot find",
  } as const;
  return [
    ...(paths.length > 0 ? [state] : []),
    ...(hasNotes ? [await filesFinding(notes, [notes], fate.disposition === "in use" ? fate : held)] : []),
  ];
}

function requireNoSessions({ repo }: Checkout): void {
  const [session] = sessionsWithTraces(repo);
  if (session) throw new OmhError("busy", `${session.container} still needs it`);
}

async function sharedFinding(
  holding: EngineResource,
  checkout: Checkout,
  sessions: Finding[],
): Promise<Finding> {
  const { kind, name } = holding;
  // Caches are worth their space while the checkout lives. A network or a gateway is made again in a moment.
  const isSpare =
    checkout.state === "live" &&
    kind !== "volume" &&
    sessions.every(({ disposition }) => disposition === "removable");
  const remove = () =>
    withIdLock(checkout.repo, async () => {
      requireNoSessions(checkout);
      await holding.remove();
    });
  return {
    kind,
    name,
    bytes: await holding.bytes(),
    remove,
    ...(isSpare ? removable("its checkout has no sessions") : sharedFate(checkout, sessions)),
  };
}

async function checkoutFindings(checkout: Checkout, holdings: EngineResources): Promise<Finding[]> {
  const { repo } = checkout;
  const held = holdings.own.filter(({ labels }) => labels[LABEL.repo] === repo.key);
  const idOf = ({ labels }: EngineResource) => labels[LABEL.session] ?? "";
  const traced = sessionsWithTraces(repo);
  const onlyInEngine = [...new Set(held.map(idOf))]
    .filter((id) => isSessionId(id) && !traced.some((session) => session.id === id))
    .map((id) => newSession(repo, id));
  const sessions = await Promise.all(
    [...traced, ...onlyInEngine].map((session) =>
      sessionFinding(
        session,
        checkout,
        holdings,
        isReplaced(session) ? [] : held.filter((holding) => idOf(holding) === session.id),
      ),
    ),
  );
  const shared = held.filter((holding) => !idOf(holding));
  return [
    ...sessions,
    ...(await Promise.all(shared.map((holding) => sharedFinding(holding, checkout, sessions)))),
    ...(checkout.state === "live" ? [] : await stateFindings(checkout, sharedFate(checkout, sessions))),
  ];
}

/** Undefined if a session has no container on this engine, since it may have one on another. */
async function allMounts({ engine, containers }: EngineResources): Promise<string[] | undefined> {
  const own = containers.filter(({ labels }) => labels[LABEL.home] === omhHome());
  if (!allSessions().every(({ container }) => own.some(({ name }) => name === container))) return undefined;
  return mountedSources(
    engine,
    own.map(({ id }) => id),
  );
}

/** Looks at all that this home holds, and changes nothing. The findings come in an order fit for removal. */
export async function survey(): Promise<Finding[]> {
  let holdings: EngineResources;
  try {
    holdings = await readResources(await engineFor(undefined));
  } catch (error) {
    const name = "every session, container, volume and image";
    const unasked: Finding = {
      kind: "container",
      name,
      bytes: undefined,
      disposition: "unreadable",
      reason: reasonOf(error),
    };
    return [unasked, ...(await leftoverFindings(undefined))];
  }
  const checkouts = knownCheckouts(holdings.own.map(({ labels }) => labels));
  const own = Promise.all(checkouts.map((checkout) => checkoutFindings(checkout, holdings))).then((each) =>
    each.flat(),
  );
  const leaving = own.then((findings) =>
    findings.filter(({ disposition }) => disposition === "removable").map(({ name }) => name),
  );
  const [, ...findings] = await Promise.all([
    leaving,
    own,
    imageFindings(holdings, checkouts, leaving),
    allMounts(holdings).then(leftoverFindings),
  ]);
  return findings.flat();
}
