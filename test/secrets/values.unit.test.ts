import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { valuesIn } from "../../src/secrets/needles.ts";

const KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c";
const SHORT = "q7Zp2xWk";
const ORDINARY = "PORT=3000\nNODE_ENV=development\nDB_HOST=localhost\nDB_USER=postgres\n";

const valuesOf = (text: string | Buffer, name: string) =>
  valuesIn({ name, kind: "file", bytes: Buffer.from(text) });
const textsOf = (values: { text: string }[]) => [...new Set(values.map(({ text }) => text))].sort();
const needles = (text: string | Buffer, name = ".env") => textsOf(valuesOf(text, name));
const credentials = (text: string, name = ".env") =>
  textsOf(valuesOf(text, name).filter(({ isCredential }) => isCredential));

describe("what the scan looks for", () => {
  test("quotes, export, comments, CRLF and a BOM change nothing", () => {
    const style = fc.record({
      quote: fc.constantFrom("", '"', "'"),
      before: fc.constantFrom("", "export ", "  "),
      equals: fc.constantFrom("=", " = "),
      after: fc.constantFrom("", " # the usual value", "  "),
      newline: fc.constantFrom("\n", "\r\n"),
      bom: fc.constantFrom("", "\ufeff"),
    });
    const pairs = `${ORDINARY}API_KEY=${KEY}\nPASS=${SHORT}`.split("\n").map((line) => line.split("="));
    const property = fc.property(style, ({ quote, before, equals, after, newline, bom }) => {
      const lines = pairs.map(([key, value]) => `${before}${key}${equals}${quote}${value}${quote}${after}`);
      const text = bom + [...lines, "# Note: settings for local development", "", "EMPTY="].join(newline);
      expect(needles(text)).toEqual([SHORT, KEY]);
      expect(needles(Buffer.from(`\ufeff${text.replace(bom, "")}`, "utf16le"))).toEqual([SHORT, KEY]);
    });
    fc.assert(property, { seed: 1 });
  });

  test.each([
    ["DATABASE_URL=postgres://app:Tr0ub4dor@db.example.com/app", "Tr0ub4dor"],
    ["DATABASE_URL=postgres://app:hunter22@localhost:5432/app", "hunter22"],
    ["//registry.corp.test/:_authToken=npm_abc123xyz", "npm_abc123xyz"],
    ["machine example.com login ada password swordfish", "swordfish"],
    ['{"user":"ada","token":"abc123xyz"}', "abc123xyz"],
    ['  "private_key": "-----BEGIN KEY-----\\nMIIEvQIBADANBgkq\\n-----END KEY-----\\n",', "MIIEvQIBADANBgkq"],
    ["-----BEGIN KEY-----\nMIIEvQIBADANBgkqhk==\n-----END KEY-----", "MIIEvQIBADANBgkqhk=="],
    ["db.example.com:5432:app:ada:swordfish", "swordfish"],
    ["password: correct horse battery", "correct horse battery"],
    ["# OLD_TOKEN=abc123xyz", "abc123xyz"],
    ["PIN=493817", "493817"],
    ["DB_PASSWORD=pässwörd#1", Buffer.from("pässwörd#1").toString("latin1")],
    ["X=abcdefgh", "abcdefgh"],
    ["DB=Tr0ub4dor#staging", "Tr0ub4dor"],
    ["swordfish", "swordfish"],
  ])("%j holds %j", (text, secret) => expect(needles(text)).toContain(secret));

  test.each([
    "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app",
    "API_URL=http://localhost:8080/api/v1\nHOST=0.0.0.0\nREDIS_URL=redis://redis:6379",
    "DEBUG=true\nLOG_LEVEL=debug\nAWS_REGION=us-east-1\nTIMEOUT=30000\nUPLOADS=./uploads",
    "[default]\n{\n}\n-----END KEY-----",
  ])("%j holds no secret", (text) => expect(needles(text)).toEqual([]));
});

describe("a credential", () => {
  test.each([
    ["API_KEYS=alphaKey11,bravoKey22", "bravoKey22"],
    ['TOKENS="alphaKey11 bravoKey22"', "alphaKey11"],
    ["SIGNING_SECRETS=alphakeys; bravokeys", "bravokeys"],
    ["API_KEYS=['alphaKey11', 'bravoKey22']", "bravoKey22"],
    ['{\n"apiKeys": [\n"alphakeys",\n"bravokeys"\n]\n}', "bravokeys"],
    ['{\n"apiKeys": ["alphakeys", "bravokeys"]\n}', "bravokeys"],
    ['{"apiKeys":["alphakeys","bravokeys"],"user":"ada"}', "bravokeys"],
    ['SIGNER="-----BEGIN RSA PRIVATE KEY-----\nabcdefgh==\n-----END RSA PRIVATE KEY-----"', "abcdefgh=="],
    ["api_keys: [alphakeys, bravokeys]", "bravokeys"],
    ["api_keys:\n  - alphakeys\n  - bravokeys", "bravokeys"],
    ["BASIC_AUTH=admin:swordfish", "swordfish"],
    ["SMTP_LOGIN=ada@example.com:swordfish", "swordfish"],
    ["USERS=ada:swordfish,bob:Tr0ub4dor", "Tr0ub4dor"],
    ["ELASTIC=admin:Tr0ub4dor", "Tr0ub4dor"],
    ["admin:Tr0ub4dor\nbob:hunter22", "Tr0ub4dor"],
    ["DSN=app:Tr0ub4dor@tcp(db:3306)/app", "Tr0ub4dor"],
    [`AUTHORIZATION=Basic ${btoa("ada:swordfish")}`, "swordfish"],
    [`{"auths":{"r.test":{"auth":"${btoa("ada:swordfish")}"}}}`, "swordfish"],
    ["DB_PASSWORD=swordfish#staging", "swordfish"],
    ["DB_PASSWORD=swordfish#staging", "swordfish#staging"],
    ["DB_PASSWORD=swordfish#the old one", "swordfish"],
    ["db_password = Tr0ub4dor ; the old one", "Tr0ub4dor"],
    ["Password=My Pa55 word;", "My Pa55 word"],
    ["CONN=Server=db;User Id=sa;Password=My Pa55 word;Encrypt=true", "My Pa55 word"],
    ['CONN="Server=db;Password=My Pa55 word;"', "My Pa55 word"],
    ['{\n"Default": "Server=db; Pwd=My Pa55 word"\n}', "My Pa55 word"],
    ['<add name="a" connectionString="Server=db;Password=My Pa55 word;" />', "My Pa55 word"],
    ["ODBC=Driver={SQL};PWD={a;b c9d};", "a;b c9d"],
    ["PG=host=db password='My Pa55 word' dbname=app", "My Pa55 word"],
    ["AZURE=AccountName=a;AccountKey=abc/def+ghi==;EndpointSuffix=x", "abc/def+ghi=="],
    ["SLACK=https://hooks.slack.com/services/T01/B02/qWeRtYuIoPaSdFgHjKlZxCvB", "qWeRtYuIoPaSdFgHjKlZxCvB"],
    ["WEBHOOK_URL=https://chat.test/in/qwertyuiopasdfghjklz/?wait=true", "qwertyuiopasdfghjklz"],
    ["ALERT_HOOK=https://chat.test/a/x7k2p9qa", "x7k2p9qa"],
    ["RPC_URL=https://eth.test/v2/a1b2c3d4e5f6a7b8c9", "a1b2c3d4e5f6a7b8c9"],
    ["SENTRY_DSN=https://a1b2c3d4e5f6a7b8c9@o1.sentry.test/4", "a1b2c3d4e5f6a7b8c9"],
    ["MAPS=https://maps.test/a?v=2&api_key=swordfish&x=1", "swordfish"],
    ["DATABASE_URL=postgres://app:p%40ssw0rd%21@db/app", "p@ssw0rd!"],
    ["JAVA_OPTS=-Xmx1g -Ddb.password=swordfish -Dx=1", "swordfish"],
    ["ARGS=--verbose --token abc123xyz", "abc123xyz"],
    ['CONFIG={"user":"ada","token":"abc123xyz"}', "abc123xyz"],
    ["PGPASSWORD=swordfish", "swordfish"],
    ["DBPASS=swordfish", "swordfish"],
    ["GH_PAT=abc123xyz", "abc123xyz"],
    ["API_KEYS=web=alphaKey11,cli=bravoKey22", "bravoKey22"],
    ["COOKIE=session=abc123xyz; theme=dark", "abc123xyz"],
    ["NEO4J_AUTH=neo4j/Tr0ub4dor", "Tr0ub4dor"],
    ["ELASTIC=admin:sword-fish-9", "sword-fish-9"],
    ["PROXY=ada:Tr0ub4dor@proxy.test:8080", "Tr0ub4dor"],
    ["DATABASE_URL=postgres://app:Tr0ub/4dor@db/app", "Tr0ub/4dor"],
    ["BROKERS=amqp://a:swordfish@one,amqp://b:Tr0ub4dor@two", "Tr0ub4dor"],
    ["JDBC=jdbc:oracle:thin:scott/Tr0ub4dor@db:1521/app", "Tr0ub4dor"],
    ["CONN=Server=db;Password=My&Pa55 word;", "My&Pa55 word"],
    ["SLACK=https://hooks.slack.com/services/T01/B02/SwordFishAndChips", "SwordFishAndChips"],
    ["ZAP=https://chat.test/hooks/catch/123456/o8x2k1/", "o8x2k1"],
    ["HEADERS=Authorization: Bearer swordfish", "swordfish"],
    ["HEADERS=X-Api-Key: abc123xyz", "abc123xyz"],
    ["OTEL_HEADERS=Authorization=Bearer%20abc123xyz", "abc123xyz"],
    ["DUMP=mysqldump -uroot -pTr0ub4dor app", "Tr0ub4dor"],
    ["API_TOKEN=${API_TOKEN:-swordfish}", "swordfish"],
    ["define( 'DB_PASSWORD', 'swordfish' );", "swordfish"],
    ["'password' => 'swordfish',", "swordfish"],
    ["export const apiKey: string = 'swordfish';", "swordfish"],
    ['<add key="ApiKey" value="swordfish" />', "swordfish"],
    ["set -gx API_TOKEN swordfish", "swordfish"],
    ["port 6379\nrequirepass swordfish", "swordfish"],
    ["- name: DB_PASSWORD\n  value: swordfish", "swordfish"],
    ["TOKEN_GITHUB=abc123xyz", "abc123xyz"],
    ["SECRET_KEY_BASE=swordfish", "swordfish"],
    ["STRIPE=sk_test_4eC39HqLyjWDarjtT1zdp7dc", "sk_test_4eC39HqLyjWDarjtT1zdp7dc"],
    ["AWS_ACCESS_KEY_ID=AKIAMADEUPMADEUP1234", "AKIAMADEUPMADEUP1234"],
    ["AWS_SECRET_ACCESS_KEY=/abc/Def+ghi/JKL012", "/abc/Def+ghi/JKL012"],
    ["db.example.com:5432:app:ada:swordfish", "swordfish"],
    ["https://ada:swordfish@git.test", "swordfish"],
    ["machine example.com login ada password swordfish", "swordfish"],
    ["-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\nabcdefgh==\n-----END PRIVATE KEY-----", "abcdefgh=="],
    [
      '"private_key": "-----BEGIN PRIVATE KEY-----\\nMIIEvQIBADANBgkq\\n-----END PRIVATE KEY-----\\n",',
      "MIIEvQIBADANBgkq",
    ],
  ])("is in %j: %j", (text, part) => expect(credentials(text)).toContain(part));

  test("may be the whole of a file that is named for it", () => {
    expect(credentials("swordfish\n", "secrets/db_password.txt")).toEqual(["swordfish"]);
    expect(credentials("swordfish\n", "project-name")).toEqual([]);
  });

  test("in an address is the password alone, and a passphrase is not its words", () => {
    expect(credentials("DATABASE_URL=postgres://app:Tr0ub4dor@db.example.com/app")).toEqual(["Tr0ub4dor"]);
    expect(needles("password: correct horse battery")).toEqual(["correct horse battery"]);
  });

  test.each([
    "APP_NAME=My Cool App\nBUCKET=acme-assets-eu\nAPI_URL=https://api.example.com/v2/customers",
    "AUTHOR=Ada Lovelace\nKEYBOARD=international\nMAX_TOKENS=128000\nPARTITION_KEY=customer_id",
    "AUTH_DOMAIN=dev-a1b2c3d4e5f6g7h8.auth0.com\nTOKEN_URL=https://id.test/oauth2/token\nOAUTH_SCOPES=openid profile",
    "PASSWORD_RESET_SUBJECT=Reset your password\nSECRET_NAME=production-database\nPWD=/home/ada/app",
    "GOOGLE_APPLICATION_CREDENTIALS=./keys/service.json\nSSL_KEY=/etc/ssl/private/app\nTLS_KEY=certs/app.pem",
    "MODEL=claude-sonnet-4-20250514\nDB=postgres:16.2-alpine\nREDIS=cache01:6379\nBASE=node:bookworm-20240101",
    "GIT_SHA=3f2a9c1b7e5d4f6a8b0c2d4e6f8a0b1c3d5e7f9a\nTENANT_ID=3f2a9c1b-7e5d-4f6a-8b0c-2d4e6f8a0b1c",
    "WEBHOOK_URL=https://app.test/webhooks/stripe-events\nHANDLER=AbstractSingletonProxyFactoryBean",
    "WEBHOOK_URL=https://app.test/tenants/42/webhooks\nHOOK=https://hooks.app.test/api/v1/billing",
    "USER_AGENT=app:mobile-client\nUSER_SCOPES=read:messages\nVITE=http://localhost:5173/@vite/client",
    "API_KEY=your-api-key-here\nTOKEN=<paste it here>\nSECRET=${OTHER_SECRET:-none}\nPASSWORD=changeme",
    "-----BEGIN CERTIFICATE-----\nMIIDdzCCAl+gAwIBAgIEAgAAuTANBgkqhkiG9w0BAQUFADBa\n-----END CERTIFICATE-----",
  ])("is not in %j", (text) => expect(credentials(text)).toEqual([]));

  test("is found after any long line", () => {
    const units = ["a", "a=", "a:", "key ", ";a b", '"a":', "://a", "Aa", "password=;", " ", "'", "-", "1a"];
    const line = fc.array(fc.constantFrom(...units), { minLength: 1, maxLength: 3 });
    const property = fc.property(line, fc.constantFrom(".env", "a.md"), (unit, name) => {
      const long = unit.join("").repeat(3000).slice(0, 4000);
      expect(credentials(`X=${long}\nAPI_KEY=${KEY}`, name)).toContain(KEY);
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

describe("a carried Markdown file", () => {
  const PROSE = [
    "# My notes",
    "Always run the integration tests before you commit.",
    "Note: the staging database is slow on Mondays.",
    "- Build: `npm run build -- --mode=production`",
    "```sh\ndocker compose up -d postgres\nexport NODE_OPTIONS=--max-old-space-size=4096\npnpm test:e2e2024\n```",
    "The password reset flow is in src/auth/reset.ts. API key: ask Grace. The token is stored in 1Password.",
    "Token: `npm run token`, or read the key: `STRIPE_API_KEY`. Use API_KEY=$API_KEY.",
    "Run `npm run test:integration2`, `./gradlew app:assembleDebug2`, then `git push origin HEAD:release2024`.",
    "Make the tests pass: `pytest`",
    "First pass: refactoring",
    "The primary key is user_id2.",
    "Fixed in 3f2a9c1b7e5d4f6a8b0c2d4e6f8a0b1c3d5e7f9a with claude-sonnet-4-20250514, see https://docs.test/guide/setup.",
  ].join("\n");

  test("has no secret in its prose or commands", () => expect(needles(PROSE, "CLAUDE.local.md")).toEqual([]));

  test.each([
    ["**Password:** swordfish", "swordfish"],
    ["The staging password is `swordfish`, so take care.", "swordfish"],
    ["| API key | abc123xyz |", "abc123xyz"],
    ["Run `API_TOKEN=swordfish npm test` first.", "swordfish"],
    ["psql postgres://app:Tr0ub4dor@db.test/app", "Tr0ub4dor"],
    ["curl -u admin:Tr0ub4dor https://a.test", "Tr0ub4dor"],
    ["Login: ada:Tr0ub4dor", "Tr0ub4dor"],
    ["Sign in with the password Tr0ub4dor.", "Tr0ub4dor"],
    ["- pass: swordfish", "swordfish"],
    ["deploy --token abc123xyz", "abc123xyz"],
    ["curl -H 'Authorization: Bearer abc123xyz' https://a.test", "abc123xyz"],
    ["Use `Server=db;Password=My Pa55 word;` on staging.", "My Pa55 word"],
    [`Use ${KEY}.`, KEY],
  ])("still has the credential in %j", (line, secret) => {
    expect(needles(`${PROSE}\n${line}`, "notes/local.md")).toEqual([secret]);
  });
});
