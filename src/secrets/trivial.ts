/** Which values are too ordinary to be anybody's secret. */

const ORDINARY = new Set(
  `true false yes no on off none null nil undefined auto default always never enabled disabled required optional
  development develop production staging preview testing test local sandbox debug info warn warning error trace verbose
  silent fatal localhost postgres postgresql mysql mariadb sqlite sqlite3 mongo mongodb redis rabbitmq memcached
  elasticsearch minio minioadmin mailhog mailpit root admin user guest username password passwd secret changeme change_me
  change-me example sample dummy placeholder public private database memory cookie session stack daily stdout stderr
  console pretty http https utf-8 utf8 utf8mb4 en-us en_us en_us.utf-8 prefer require disable bearer basic
  application/json host.docker.internal example.com service_account`.split(/\s+/),
);

const SECRET_KEY = /pass|pwd|secret|token|key|credential|auth|private|salt|signature|cert|dsn|(^|_)pin($|_)/i;
const NOT_THE_SECRET =
  /(^|_)(path|file|dir|url|uri|host|port|header|name|type|ttl|expir\w*|timeout|length|algorithm|provider|mode|enabled)$/i;
const LOCAL_HOST = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1?\]?|[a-z][a-z-]*)$/i;
const PLAIN_PATH = /^(\.{0,2}\/[a-z._-]+\d?)+\/?$/i;
const REGION = /^[a-z]{2}-[a-z]+-\d$/;

export const namesSecret = (key: string): boolean => SECRET_KEY.test(key) && !NOT_THE_SECRET.test(key);

function isLocalAddress(value: string): boolean {
  const address =
    /^(?:([a-z][\w+]*):\/\/(?:[\w-]*(?::([^@]*))?@)?)?([\w.-]+|\[[:1]+\])(:\d+)?(\/[a-z_/.-]*\d{0,2})?$/i.exec(
      value,
    );
  if (!address) return false;
  const [, scheme, password = "", host = "", port] = address;
  const isHost = LOCAL_HOST.test(host) && Boolean(scheme || port || /[.:]/.test(host));
  return isHost && isTrivial("password", password);
}

export function isTrivial(key: string, value: string): boolean {
  if (value.length < 5 || /^\d{5}$/.test(value) || ORDINARY.has(value.toLowerCase())) return true;
  if (/^(.)\1*$|^\$\{?[A-Z_]+\}?$|^[^\p{L}\p{N}]{0,7}$/u.test(value)) return true;
  if (namesSecret(key)) return false;
  const isShortWord = /^([a-z _-]+|[\d.]+[a-z]{0,2})$/i.test(value) && value.length < 8;
  return isShortWord || isLocalAddress(value) || PLAIN_PATH.test(value) || REGION.test(value);
}
