/** One message, as a transform sees it. */

export interface Header {
  name: string;
  value: Uint8Array | null;
}

type Parsed = ReturnType<typeof JSON.parse>;

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const MAY_BE_UNSAFE = /\d{16}/;

export class Message {
  /** Null for a tombstone. */
  payload: Uint8Array | null;
  key: Uint8Array | null = null;
  /** In order. A name may repeat. */
  headers: Header[] = [];
  /** `kafka`, `pulsar` or `file`. */
  source = "file";
  /** For a file, its name. */
  topic = "";
  partition = 0;
  /** For a file, the line number. For Pulsar, how many messages were read before it. */
  offset = 0;
  /** For Pulsar, the message id, as `ledger:entry:index`. */
  id: string | null = null;
  /** Milliseconds since 1970. Lines of a file have none. */
  timestamp: number | null = null;
  /** As JSON, where the stream has decoded them by their schemas. */
  decodedKey: Uint8Array | null = null;
  decodedValue: Uint8Array | null = null;
  batchIndex = 0;

  /** For a unit test, which can then set the other fields. */
  constructor(payload: Uint8Array | string | null) {
    this.payload = typeof payload === "string" ? new TextEncoder().encode(payload) : payload;
  }

  /** The payload as UTF-8 text, or the decoded value as JSON. Else it rejects the message. */
  text(): string {
    if (this.payload === null) {
      throw this.reject("the message is a tombstone; check `message.payload` before reading it");
    }
    return textOf(this, "payload", this.decodedValue ?? this.payload);
  }

  /**
   * The payload read as JSON, or the decoded value. Else it rejects the message. An integer that a
   * number would round is a bigint. The type is taken on trust.
   */
  json<T = Parsed>(): T {
    return jsonOf(this, "payload", this.text());
  }

  /** The same for the key. */
  keyJson<T = Parsed>(): T {
    if (this.key === null) throw this.reject("the message has no key");
    return jsonOf(this, "key", textOf(this, "key", this.decodedKey ?? this.key));
  }

  /** The value of the last header with this name. */
  header(name: string): Uint8Array | null {
    return this.headers.findLast((header) => header.name === name)?.value ?? null;
  }

  /** Throw it, or return or yield it among the statements. */
  reject(reason: string): Rejection {
    return new Rejection(this, reason);
  }
}

/** Says that a message cannot be used. */
export class Rejection {
  readonly message: Message;
  readonly reason: string;

  constructor(message: Message, reason: string) {
    this.message = message;
    this.reason = reason;
  }
}

function textOf(message: Message, part: string, bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw message.reject(`the ${part} is not UTF-8 text`);
  }
}

function jsonOf(message: Message, part: string, text: string): Parsed {
  try {
    return MAY_BE_UNSAFE.test(text) ? JSON.parse(text, exactly) : JSON.parse(text);
  } catch (error) {
    throw message.reject(`the ${part} is not JSON: ${(error as Error).message}`);
  }
}

function exactly(_: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source ?? "";
  return !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
}
