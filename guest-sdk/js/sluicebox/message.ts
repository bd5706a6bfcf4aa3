/** One message, as a transform sees it. */

export interface Header {
  name: string;
  value: Uint8Array | null;
}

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
  batchIndex = 0;

  /** For a unit test, which can then set the other fields. */
  constructor(payload: Uint8Array | string | null) {
    this.payload = typeof payload === "string" ? new TextEncoder().encode(payload) : payload;
  }

  /** The payload as UTF-8 text. Rejects the message if it is not. */
  text(): string {
    if (this.payload === null) {
      throw this.reject("the message is a tombstone; check `message.payload` before reading it");
    }
    try {
      return decoder.decode(this.payload);
    } catch {
      throw this.reject("the payload is not UTF-8 text");
    }
  }

  /**
   * The payload, read as JSON. Rejects the message if it is not. An integer that a number would
   * round is a bigint. The type is taken on trust.
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- as JSON.parse has it
  json<T = any>(): T {
    const text = this.text();
    try {
      return MAY_BE_UNSAFE.test(text) ? JSON.parse(text, exactly) : JSON.parse(text);
    } catch (error) {
      throw this.reject(`the payload is not JSON: ${(error as Error).message}`);
    }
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

function exactly(_: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source ?? "";
  return !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
}
