import { parseEnv } from "node:util";
import { context, userHome } from "../../core/context.ts";
import { readText, writeAtomic } from "../../core/files.ts";
import { inHome, omhHome } from "../../home/layout.ts";

/** Tells the daemon that the service started it. */
export const SERVICE_VARIABLE = "OMH_SERVICE";

/** These say where things are and how to behave. Anybody on the machine may be able to read a service's variables. */
const COPIED = [
  /^(PATH|LANG|TMPDIR|XDG_CONFIG_HOME|GIT_CONFIG_GLOBAL|KUBECONFIG|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE)$/,
  /^(DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH)|GH_HOST|GH_CONFIG_DIR|GITHUB_API_URL)$/,
  /^OMH_(DEBIAN_IMAGE|STALE_RUNNING_AFTER|DISABLE_NATIVE_MERGE_GATE)$/,
  /^(https?|no)_proxy$/i,
];
const ADDRESS = /_(proxy|url|host)$/i;
/** A daemon that a shell starts might use these. */
const WORTH_NAMING =
  /_(TOKEN|KEY|SECRET|BASE_URL|INDEX_URL|REGISTRY)$|^(SSH_AUTH_SOCK|GIT_(SSH|SSH_COMMAND|ASKPASS))$/i;

const isCopied = (name: string) => COPIED.some((pattern) => pattern.test(name));
const mayHoldLogin = (name: string, value: string) => ADDRESS.test(name) && /[@?]/.test(value);

const shellVariables = () =>
  Object.entries(context().env).flatMap(([name, value]) => (value ? [[name, value] as const] : []));

/** The user's file of the service's secrets. Node reads it as the daemon starts. */
export const secretsFile = (): string => inHome.serviceSecrets();

const namesInSecretsFile = () => Object.keys(parseEnv(readText(secretsFile()) ?? ""));

/** Node does not start without it. */
export function ensureSecretsFile(): void {
  if (readText(secretsFile()) !== undefined) return;
  writeAtomic(
    secretsFile(),
    "# Variables for the daemon's service, as NAME=value. After a change: omh daemon restart\n",
  );
}

/** A variable in the service's file would win over the user's own line for it, so that one is left out. */
export function serviceVariables(name: string): Record<string, string> {
  const own = namesInSecretsFile();
  const copied = shellVariables().filter(
    ([key, value]) => isCopied(key) && !mayHoldLogin(key, value) && !own.includes(key),
  );
  return { ...Object.fromEntries(copied), HOME: userHome(), OMH_HOME: omhHome(), [SERVICE_VARIABLE]: name };
}

/** The shell's variables that the service will lack, and may need. */
export function variablesLeftOut(): string[] {
  const own = namesInSecretsFile();
  return shellVariables()
    .filter(([name, value]) => (isCopied(name) ? mayHoldLogin(name, value) : WORTH_NAMING.test(name)))
    .flatMap(([name]) => (own.includes(name) ? [] : name))
    .sort();
}
