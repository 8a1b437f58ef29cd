// Stores random rows in a new memory, recalls them from damaged cues, and deletes the memory.

import { randomInt, randomUUID } from "node:crypto";
import { call, pack, unpack } from "./sdm.js";

const width = 250;
const items = Array.from({ length: 100 }, () => Array.from({ length: width }, () => randomInt(2)));
const cues = items.map((item) => item.map((bit, b) => (b % 10 === 0 ? 1 - bit : bit)));

const name = `node-${randomUUID()}`;
const { binaryMemory } = await call("CreateBinaryMemory", {
  name,
  config: { addressBits: width },
  requestId: randomUUID(),
});
const memory = { name, memoryId: binaryMemory.memory.id };

await call("Write", { ...memory, addresses: pack(items, width), requestId: randomUUID() });
const reply = await call("Read", { ...memory, addresses: pack(cues, width), iterations: 10 });
await call("DeleteMemory", { ...memory, requestId: randomUUID() });

const exact = unpack(reply.data, width).filter((row, r) => row.join("") === items[r].join(""));
console.log(`${exact.length} of ${items.length} came back exactly, from cues with 25 wrong bits`);
