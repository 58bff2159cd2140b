import { type ContainerSpec, hostConfig, variableList } from "./containers.ts";
import type { Engine } from "./engine.ts";

export interface ServiceSpec extends Omit<ContainerSpec, "command" | "user"> {
  /** Whichever is undefined is the image's own. */
  entrypoint?: string[] | undefined;
  command?: string[] | undefined;
  user?: string | undefined;
}

/** What an image's entry script needs to give its data to the service's user and become that user. */
const ENTRY_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID", "KILL"];

/** A container that starts the way its image says. It has no more privileges than that takes. */
export async function createService(engine: Engine, spec: ServiceSpec): Promise<void> {
  await engine.ask(`create ${spec.name}`, (client) =>
    client.createContainer({
      name: spec.name,
      Image: spec.image,
      Entrypoint: spec.entrypoint,
      Cmd: spec.command,
      User: spec.user,
      WorkingDir: spec.workdir,
      Env: variableList(spec.env),
      Labels: spec.labels,
      Healthcheck: { Test: ["NONE"] },
      HostConfig: { ...hostConfig(engine, spec), CapAdd: ENTRY_CAPABILITIES },
    }),
  );
}

/** The folders in which an image says that it keeps data, and the TCP ports on which it says that it listens. */
export async function declaredBy(
  engine: Engine,
  image: string,
): Promise<{ volumes: string[]; ports: number[] }> {
  const { Config } = await engine.ask(`describe ${image}`, (client) => client.getImage(image).inspect());
  const ports = Object.keys(Config?.ExposedPorts ?? {}).filter((port) => port.endsWith("/tcp"));
  return {
    volumes: Object.keys(Config?.Volumes ?? {}),
    ports: ports.map((port) => Number.parseInt(port, 10)),
  };
}
