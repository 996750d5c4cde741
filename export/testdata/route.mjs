// Runs the Node.js caller on the job that a Go test writes to stdin.
import { json } from "node:stream/consumers";
import { check, clean, Router } from "../../examples/node/turnout-onnx.js";

const { dir, texts, embeddings } = await json(process.stdin);
const router = await Router.open(dir, (asked) => asked.map((text) => embeddings[text]));
const rules = texts.map((text) => router.rules.match(clean(text)));
console.log(JSON.stringify({ faults: await check(dir), decisions: await router.route(texts), rules }));
