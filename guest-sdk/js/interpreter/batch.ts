/** The contract's columns into messages. */

import { Message } from "../sluicebox/index.ts";

interface Column {
  bytes: Uint8Array;
  lengths: Int32Array;
}

export interface Batch {
  partitions: { source: string; topic: string; number: number }[];
  partitionIndexes: Uint32Array;
  offsets: BigInt64Array;
  ids: Column;
  timestamps: BigInt64Array;
  keys: Column;
  payloads: Column;
  headerCounts: Uint32Array;
  headerNames: Column;
  headerValues: Column;
  decodedKeys: Column;
  decodedValues: Column;
}

const decoder = new TextDecoder();

/** Gives a column's entries, and then absent ones without end. */
function entries(column: Column): () => Uint8Array | null {
  // The bindings' arrays belong to another realm, so `instanceof` would not know them.
  const [bytes, lengths] = [new Uint8Array(column.bytes), new Int32Array(column.lengths)];
  let index = 0;
  let end = 0;
  return () => {
    const length = lengths[index++] ?? -1;
    return length < 0 ? null : bytes.subarray(end, (end += length));
  };
}

export function unpack(batch: Batch): Message[] {
  const [payload, key, id] = [batch.payloads, batch.keys, batch.ids].map(entries);
  const [name, value] = [batch.headerNames, batch.headerValues].map(entries);
  const [decodedKey, decodedValue] = [batch.decodedKeys, batch.decodedValues].map(entries);
  const messages = [];
  for (let index = 0; index < batch.offsets.length; index++) {
    const message = new Message(payload());
    const partition = batch.partitions[batch.partitionIndexes[index]];
    const timestamp = Number(batch.timestamps[index]);
    const idBytes = id();
    message.key = key();
    for (let left = batch.headerCounts[index]; left > 0; left--) {
      message.headers.push({ name: decoder.decode(name() ?? undefined), value: value() });
    }
    message.source = partition.source;
    message.topic = partition.topic;
    message.partition = partition.number;
    message.offset = Number(batch.offsets[index]);
    message.id = idBytes && decoder.decode(idBytes);
    message.timestamp = timestamp === -1 ? null : timestamp;
    message.decodedKey = decodedKey();
    message.decodedValue = decodedValue();
    message.batchIndex = index;
    messages.push(message);
  }
  return messages;
}
