// All that Node needs to use a binary memory: the .proto files, and bit packing.

import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const { BinaryService, MemoryService } = grpc.loadPackageDefinition(
  protoLoader.loadSync(["sdm/v1/binary_service.proto", "sdm/v1/memory_service.proto"], {
    includeDirs: [fileURLToPath(new URL("../../../proto", import.meta.url))],
    enums: String,
    longs: Number,
    defaults: true,
  }),
).sdm.v1;

const server = process.env.SDM_SERVER || "127.0.0.1:50051";
const local = /^(127(\.\d+){3}|localhost|\[::1\]):\d+$/.test(server);
// Another host is reached by TLS alone, so the token never travels in the clear.
const credentials = local ? grpc.credentials.createInsecure() : grpc.credentials.createSsl();
const options = { "grpc.enable_http_proxy": local ? 0 : 1 };
const services = [BinaryService, MemoryService].map((S) => new S(server, credentials, options));

const metadata = new grpc.Metadata();
if (process.env.SDM_TOKEN) metadata.set("authorization", `Bearer ${process.env.SDM_TOKEN}`);

/** Makes the call of that name, such as "Write". */
export function call(method, request) {
  const service = services.find((candidate) => method in candidate);
  return new Promise((resolve, reject) =>
    service[method](request, metadata, { deadline: Date.now() + 120_000 }, (error, reply) =>
      error ? reject(error) : resolve(reply),
    ),
  );
}

/** Packs rows of 0 and 1: each starts at the high bit of a new byte. */
export function pack(rows, width) {
  const rowBytes = Math.ceil(width / 8);
  const packed = Buffer.alloc(rows.length * rowBytes);
  rows.forEach((row, r) =>
    row.forEach((bit, b) => (packed[r * rowBytes + (b >> 3)] |= bit << (7 - (b & 7)))),
  );
  return packed;
}

export function unpack(packed, width) {
  const rowBytes = Math.ceil(width / 8);
  return Array.from({ length: packed.length / rowBytes }, (_, r) =>
    Array.from({ length: width }, (_, b) => (packed[r * rowBytes + (b >> 3)] >> (7 - (b & 7))) & 1),
  );
}
