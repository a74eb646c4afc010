// Loads a trace into Perfetto's trace processor, built as WebAssembly, and prints the one text cell of a query.
// Usage: trace-processor.mjs FOLDER_OF_THE_ENGINE TRACE SQL
import { webcrypto as crypto } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import vm from "node:vm";

const [folder, tracePath, sql] = process.argv.slice(2);
const [APPEND, FINALISE, QUERY] = [1, 2, 3];

function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(Math.floor(number / 128))];
}

function field(tag, value) {
  if (typeof value === "number") return Buffer.from([...varint(tag * 8), ...varint(value)]);
  return Buffer.concat([Buffer.from([...varint(tag * 8 + 2), ...varint(value.length)]), value]);
}

// The fields of a message that have this tag and hold bytes.
function fields(bytes, tag) {
  let at = 0;
  const number = () => {
    const byte = bytes[at++];
    return byte < 128 ? byte : byte - 128 + 128 * number();
  };
  const found = [];
  while (at < bytes.length) {
    const key = number();
    if (key % 8 === 0) number();
    const length = key % 8 === 2 ? number() : { 0: 0, 1: 8, 5: 4 }[key % 8];
    if (key === tag * 8 + 2) found.push(bytes.subarray(at, at + length));
    at += length;
  }
  return found;
}

// The engine expects to be a web worker.
const worker = vm.createContext({
  console: { ...console, log: console.error },
  performance, crypto, TextDecoder, TextEncoder, URL, setTimeout, clearTimeout,
  WorkerGlobalScope: class {},
  importScripts() {},
  location: { href: "file:///engine_bundle.js" },
  XMLHttpRequest: class {
    open(_method, url) { this.url = url; }
    send() { this.response = new Uint8Array(readFileSync(join(folder, basename(this.url)))).buffer; }
  },
});
worker.self = vm.runInContext("globalThis", worker);
vm.runInContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"), worker);

const replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
worker.onmessage({ data: port });
await sleep(0);

const WorkerBytes = vm.runInContext("Uint8Array", worker);
const requests = [
  [APPEND, field(101, readFileSync(tracePath))],
  [FINALISE, Buffer.alloc(0)],
  [QUERY, field(103, field(1, Buffer.from(sql)))],
];
requests.forEach(([method, body], sequence) => {
  port.onmessage({ data: new WorkerBytes(field(1, Buffer.concat([field(1, sequence), field(2, method), body]))) });
});

const results = fields(Buffer.concat(replies), 1).flatMap((reply) => fields(reply, 203));
for (const error of results.flatMap((result) => fields(result, 2))) throw new Error(error.toString());
const cells = results.flatMap((result) => fields(result, 3)).flatMap((batch) => fields(batch, 5));
console.log(Buffer.concat(cells).toString().replaceAll("\0", ""));
