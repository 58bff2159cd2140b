import protobuf from "protobufjs";

/** The fields of BuildKit's messages that omh uses, under their numbers on the wire. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Status { repeated Step steps = 1; repeated Transfer transfers = 2; repeated Output outputs = 3; }
  message Step { string id = 1; string name = 3; Time started = 5; }
  message Time { int64 seconds = 1; }
  message Transfer { string id = 1; int64 current = 4; int64 total = 5; }
  message Output { string text = 4; }
  message LoginRequest { string host = 1; }
  message Login { string username = 1; string secret = 2; }
  message HealthRequest {}
  message Health { int32 status = 1; }
`);

export interface Messages {
  Status: {
    steps: { id: string; name: string; started: object | null }[];
    transfers: { id: string; current: number; total: number }[];
    outputs: { text: string }[];
  };
  LoginRequest: { host: string };
  Login: { username: string; secret: string };
  HealthRequest: object;
  Health: { status: number };
}

export function decode<Name extends keyof Messages>(name: Name, bytes: Buffer): Messages[Name] {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { defaults: true, longs: Number }) as Messages[Name];
}

export function encode<Name extends keyof Messages>(name: Name, message: Messages[Name]): Buffer {
  return Buffer.from(root.lookupType(name).encode(message).finish());
}
