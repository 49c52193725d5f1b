/**
 * JSON, with its bytes beside it in one buffer. That crosses to a thread several times faster than values do, and a
 * Buffer by itself would take along the whole of Node's pool that it is a part of.
 */
export interface Packed<Value> {
  json: string;
  bytes: Uint8Array;
  /** Never set. It carries the type. */
  value?: Value;
}

/** Stands in the JSON for some bytes. */
export type Span = [start: number, length: number];

export class Packer {
  private readonly parts: Buffer[] = [];
  private length = 0;

  add(bytes: Buffer): Span {
    this.parts.push(bytes);
    this.length += bytes.length;
    return [this.length - bytes.length, bytes.length];
  }

  /** The bytes that have been added, end to end. */
  joined(): Buffer {
    const bytes = Buffer.allocUnsafeSlow(this.length);
    this.parts.reduce((start, part) => start + part.copy(bytes, start), 0);
    return bytes;
  }

  pack<Value>(value: Value): Packed<Value> {
    return { json: JSON.stringify(value), bytes: this.joined() };
  }
}

export function unpack<Value>({ json }: Packed<Value>): Value {
  return JSON.parse(json) as Value;
}

export function bytesAt({ bytes }: Packed<unknown>, [start, length]: Span): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset + start, length);
}
