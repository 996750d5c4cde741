// Decides requests with a folder that `turnout export` wrote. docs/export.md explains the steps.
//
//   node turnout-onnx.js DIR            checks this caller against the folder's test vectors
//   node turnout-onnx.js DIR TEXT...    prints a decision for each text
import { createHash } from "node:crypto";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { Tokenizer } from "tokenizers";

// Otherwise ONNX Runtime sends usage events to its maker. It must be set before the library loads.
process.env.ORT_DISABLE_TELEMETRY ??= "1";
const { default: ort } = await import("onnxruntime-node");

/**
 * @typedef {{status: string, intent: ?string, intents: string[], guess: ?string, confidence: ?number, rung: ?string}} Decision
 * @typedef {(texts: string[]) => Promise<number[][]> | number[][]} Embed
 */

const [AS_NEEDED, STATIC_ONLY, EVERY_RUNG] = [0, 1, 2]; // the graph's input "reach"
const [BATCH_TEXTS, BATCH_CHARACTERS] = [64, 2048];

const load = (folder, name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);

// trim() would keep U+0085 and remove U+FEFF.
export const clean = (text) =>
  text.toWellFormed().replace(/^\p{White_Space}+|(?<!\p{White_Space})\p{White_Space}+$/gu, "").normalize("NFC");

class Rules {
  constructor(book) {
    this.book = book;
    [this.drop, this.word] = [new RegExp(book.drop, "gu"), new RegExp(book.word, "gu")];
    [this.patterns, this.keywords] = [[], new Map()];
    this.hashed = book.rules.some((rule) => rule.words_sha256);
    book.rules.forEach((rule, i) => {
      const key = rule.words ?? `sha256:${rule.words_sha256}`;
      if (rule.regex) this.patterns.push([i, new RegExp(rule.regex, "u")]);
      else this.keywords.set(key, [...(this.keywords.get(key) ?? []), i]);
    });
  }

  /** Returns the number, from 1, of the surest rule that matches, or 0 if none does or they disagree. */
  match(text) {
    const { rules, replace, max_words: maxWords } = this.book;
    if (rules.length === 0) return 0;
    const folded = Array.from(text.normalize("NFKC").toLowerCase().replace(this.drop, ""), (c) => replace[c] ?? c).join("");
    const words = folded.match(this.word) ?? [];
    let keys = words.flatMap((_, i) => Array.from({ length: maxWords }, (_, n) => words.slice(i, i + n + 1).join(" ")));
    if (this.hashed) keys = keys.flatMap((key) => [key, `sha256:${createHash("sha256").update(key).digest("hex")}`]);
    const found = keys.flatMap((key) => this.keywords.get(key) ?? []);
    for (const [i, pattern] of this.patterns) if (pattern.test(folded)) found.push(i);
    if (new Set(found.map((i) => rules[i].intent)).size !== 1) return 0;
    return 1 + found.sort((a, b) => rules[b].confidence - rules[a].confidence || a - b)[0];
  }
}

/** A passage is a request or one side of a cut. Its `out` holds the graph's latest outputs for it. */
const passage = (characters, rule = 0) => ({ characters, text: characters.join(""), rule, oneRequest: 0, parts: [] });
const tree = (p) => [p, ...p.parts.flatMap(tree)];

/** Groups texts of like length, which bounds both padding and memory. */
function* batches(passages) {
  let batch = [];
  for (const p of passages.toSorted((a, b) => a.characters.length - b.characters.length)) {
    if (batch.length > 0 && (batch.length === BATCH_TEXTS || p.characters.length * (batch.length + 1) > BATCH_CHARACTERS)) {
      yield batch;
      batch = [];
    }
    batch.push(p);
  }
  if (batch.length > 0) yield batch;
}

function padded(rows) {
  const width = rows.reduce((most, row) => Math.max(most, row.length), 1);
  const data = new Int32Array(rows.length * width).fill(-1);
  rows.forEach((row, i) => data.set(row, i * width));
  return new ort.Tensor(data, [rows.length, width]);
}

function cutScore(weights, whole, [left, right], familiarity) {
  const tops = [left.out.static_top, right.out.static_top];
  const gain = (left.out[familiarity] + right.out[familiarity]) / 2 - whole.out[familiarity];
  const sides = weights.weaker * Math.min(...tops) + weights.stronger * Math.max(...tops);
  return sides + weights.whole * whole.out.static_top + weights.gain * gain + weights.bias;
}

export class Router {
  /**
   * @param {string} folder
   * @param {Embed} [embed] for a model trained on a remote embedder: returns that embedder's vectors
   */
  static async open(folder, embed) {
    const info = load(folder, "router.json");
    if (info.format !== "turnout-onnx" || info.version !== 1) throw new Error(`${folder} is not an export that this caller reads`);
    const session = await ort.InferenceSession.create(join(folder, "router.onnx"));
    const router = Object.assign(new Router(), { info, session, embed, rules: new Rules(load(folder, "rules.json")) });
    if (router.#takes("token_ids")) router.tokenizer = Tokenizer.fromFile(join(folder, "tokenizer.json"));
    if (info.probe) {
      const [vector] = await router.#embed([info.probe.text]);
      const same = dot(vector, info.probe.vector) > info.probe.min_cosine * Math.sqrt(dot(vector, vector));
      if (!same || vector.length !== info.embedder.dim) throw new Error(`embed does not give the vectors of ${info.embedder.name}`);
    }
    return router;
  }

  /** @param {string[]} texts @returns {Promise<Decision[]>} */
  async route(texts) {
    const cleaned = texts.map((text) => (Buffer.byteLength(text) > this.info.max_bytes ? "" : clean(text)));
    const requests = cleaned.map((text) => passage([...text], this.rules.match(text)));
    const lacking = (status) => requests.filter((p) => !p.decision && this.info.statuses[p.out.status] === status);
    await this.#run(requests, AS_NEEDED);
    await this.#weighCuts(lacking("needs_cuts"));
    await this.#run(await this.#withVectors(lacking("needs_embedding")), AS_NEEDED);
    return requests.map((p) => p.decision ?? this.#decision(p.out));
  }

  async tokenIds(texts) {
    return (await this.tokenizer.encodeBatch(texts)).map((encoding) => encoding.getIds());
  }

  #takes(input) {
    return this.session.inputNames.includes(input);
  }

  async #run(passages, reach) {
    for (const batch of batches(passages)) {
      const feed = {
        code_points: padded(batch.map((p) => p.characters.map((c) => c.codePointAt(0)))),
        one_request: new ort.Tensor(Float64Array.from(batch, (p) => p.oneRequest)),
        reach: new ort.Tensor(Int32Array.of(reach)),
      };
      if (this.#takes("rule")) feed.rule = new ort.Tensor(Int32Array.from(batch, (p) => p.rule));
      if (this.#takes("token_ids")) feed.token_ids = padded(await this.tokenIds(batch.map((p) => p.text)));
      if (this.#takes("vectors")) {
        const { dim } = this.info.embedder;
        feed.vectors = new ort.Tensor(new Float32Array(batch.length * dim), [batch.length, dim]);
        batch.forEach((p, i) => feed.vectors.data.set(p.vector ?? [], i * dim));
      }
      const outputs = Object.entries(await this.session.run(feed));
      batch.forEach((p, i) => {
        p.out = {};
        for (const [name, { data, dims, size }] of outputs) {
          const width = size / batch.length;
          p.out[name] = dims.length === 1 ? data[i] : [...data.subarray(i * width, (i + 1) * width)];
        }
      });
    }
  }

  async #embed(texts) {
    if (!this.embed) throw new Error(`the model was trained on ${this.info.embedder.name}: pass embed`);
    const vectors = await this.embed(texts.map((text) => (this.info.embedder.prefix ?? "") + text));
    if (vectors.length !== texts.length) throw new Error("embed must return one vector for each text");
    return vectors;
  }

  async #withVectors(passages) {
    if (passages.length > 0 && this.#takes("vectors")) {
      (await this.#embed(passages.map((p) => p.text))).forEach((vector, i) => (passages[i].vector = vector));
    }
    return passages;
  }

  async #weighCuts(requests) {
    const { compound, threshold, statuses, rungs } = this.info;
    for (let level = requests, depth = 0; depth < compound.max_depth; depth++) level = await this.#split(level);
    await this.#run(await this.#withVectors(requests.filter((p) => p.parts.length > 0).flatMap(tree)), EVERY_RUNG);
    for (const p of requests) {
      const { intents, confidence: exact, inScope, several } = this.#resolve(p);
      p.oneRequest = 1 - several;
      if (several < 0.5) continue;
      const confidence = Math.round(exact * 1e6) / 1e6;
      const routed = confidence > 0 && confidence >= threshold;
      p.decision = this.#decision({
        status: statuses.indexOf(routed ? "routed" : inScope < 0.5 ? "out_of_scope" : "unsure"),
        intents: routed ? intents : [],
        guess: routed ? intents[0] : p.out.single_intent,
        confidence,
        rung: rungs.indexOf(this.info.last_rung),
      });
    }
    await this.#run(requests.filter((p) => !p.decision), AS_NEEDED);
  }

  /** Gives each passage the sides of its best cut, if that is suspect, and returns all those sides. */
  async #split(passages) {
    const cuts = passages.map(({ characters, out }) =>
      out.cuts.flatMap((end, i) => (i % 2 === 0 && end > 0 ? [[passage(characters.slice(0, end)), passage(characters.slice(out.cuts[i + 1]))]] : [])),
    );
    await this.#run(cuts.flat(2), STATIC_ONLY);
    passages.forEach((p, i) => {
      let [best, bestScore] = [null, 0];
      for (const [left, right] of cuts[i]) {
        const score = left.out.static_top * right.out.static_top;
        if (left.out.static_intent !== right.out.static_intent && score > bestScore) [best, bestScore] = [[left, right], score];
      }
      if (best && cutScore(this.info.compound.suspect, p, best, "static_familiarity") > 0) p.parts = best;
    });
    return passages.flatMap((p) => p.parts);
  }

  /** Returns the passage's likeliest reading, and the chance that it holds several requests. */
  #resolve(p) {
    const { single_intent: intent, single_confidence: confidence, single_in_scope: inScope } = p.out;
    const sides = p.parts.map((part) => this.#resolve(part));
    const intents = [...new Set(sides.flatMap((side) => side.intents))];
    if (intents.length < 2) return { intents: [intent], confidence, inScope, several: 0 };
    const several = 1 / (1 + Math.exp(-cutScore(this.info.compound.several, p, p.parts, "familiarity")));
    if (several < 0.5) return { intents: [intent], confidence: confidence * (1 - several), inScope, several };
    const [left, right] = sides;
    return {
      intents: intents.sort((a, b) => (b === intent) - (a === intent)),
      confidence: (several * left.confidence * right.confidence) / Math.max(Math.sqrt(left.inScope * right.inScope), 1e-12),
      inScope: Math.max(left.inScope, right.inScope),
      several,
    };
  }

  #decision({ status, intents, guess, confidence, rung }) {
    const names = intents.filter((i) => i >= 0).map((i) => this.info.intents[i]);
    return {
      status: this.info.statuses[status],
      intent: names[0] ?? null,
      intents: names,
      guess: this.info.intents[guess] ?? null,
      confidence: rung >= 0 ? confidence : null,
      rung: this.info.rungs[rung] ?? null,
    };
  }
}

/** Returns a line for each way in which this caller departs from the folder's test vectors. */
export async function check(folder) {
  const { cases, embeddings } = load(folder, "test-vectors.json");
  const prefix = load(folder, "router.json").embedder.prefix ?? "";
  const router = await Router.open(folder, (texts) => texts.map((text) => embeddings[text.slice(prefix.length)]));
  const decisions = await router.route(cases.map((c) => c.text));
  const faults = [];
  for (const [i, { text, decision, tolerance, ...steps }] of cases.entries()) {
    const want = { ...steps, ...decision };
    const got = { ...decisions[i], clean: clean(text), rule: router.rules.match(steps.clean) };
    if (want.token_ids) [got.token_ids] = await router.tokenIds([steps.clean]);
    if (Math.abs(got.confidence - want.confidence) <= tolerance) delete want.confidence;
    for (const key of Object.keys(want).filter((key) => !isDeepStrictEqual(got[key], want[key]))) {
      faults.push(`${JSON.stringify(text.slice(0, 60))}: ${key} is ${got[key]}, not ${want[key]}`);
    }
  }
  return faults;
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const [folder, ...texts] = process.argv.slice(2);
  if (texts.length > 0) {
    for (const decision of await (await Router.open(folder)).route(texts)) console.log(JSON.stringify(decision));
  } else {
    const faults = folder ? await check(folder) : ["usage: node turnout-onnx.js DIR [TEXT...]"];
    if (faults.length > 0) console.error(faults.join("\n"));
    else console.log("All test vectors hold.");
    process.exitCode = faults.length > 0 ? 1 : 0;
  }
}
