"""Decides requests with a folder that `turnout export` wrote. docs/export.md explains the steps.

python turnout_onnx.py DIR             checks this caller against the folder's test vectors
python turnout_onnx.py DIR TEXT...     prints a decision for each text
"""

import hashlib
import json
import math
import os
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Otherwise ONNX Runtime sends usage events to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
import regex
from tokenizers import Tokenizer

Decision = dict[str, Any]
Embed = Callable[[list[str]], Sequence[Sequence[float]]]

AS_NEEDED, STATIC_ONLY, EVERY_RUNG = 0, 1, 2  # the graph's input "reach"
BATCH_TEXTS, BATCH_CHARACTERS = 64, 2048
# str.strip() would also remove U+001C to U+001F.
SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def load(folder: str | Path, name: str) -> Any:
    return json.loads(Path(folder, name).read_text(encoding="utf-8"))


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", regex.sub("[\ud800-\udfff]", "\ufffd", text).strip(SPACES))


class Rules:
    def __init__(self, book: dict[str, Any]) -> None:
        self.rules, self.max_words = book["rules"], book["max_words"]
        self.drop, self.word = regex.compile(book["drop"]), regex.compile(book["word"])
        self.replace = str.maketrans(book["replace"])
        self.patterns = [(i, regex.compile(rule["regex"])) for i, rule in enumerate(self.rules) if "regex" in rule]
        self.hashed = any("words_sha256" in rule for rule in self.rules)
        self.keywords: dict[str, list[int]] = {}
        for i, rule in enumerate(self.rules):
            if "regex" not in rule:
                self.keywords.setdefault(rule.get("words") or "sha256:" + rule["words_sha256"], []).append(i)

    def match(self, text: str) -> int:
        """Returns the number, from 1, of the surest rule that matches, or 0 if none does or they disagree."""
        if not self.rules:
            return 0
        folded = self.drop.sub("", unicodedata.normalize("NFKC", text).lower()).translate(self.replace)
        words = self.word.findall(folded)
        keys = {" ".join(words[i : i + n + 1]) for i in range(len(words)) for n in range(self.max_words)}
        if self.hashed:
            keys |= {"sha256:" + hashlib.sha256(key.encode()).hexdigest() for key in keys}
        found = [i for key in keys for i in self.keywords.get(key, [])]
        found += [i for i, pattern in self.patterns if pattern.search(folded)]
        if len({self.rules[i]["intent"] for i in found}) != 1:
            return 0
        return 1 + max(sorted(found), key=lambda i: self.rules[i]["confidence"])


@dataclass
class Passage:
    """A request or one side of a cut, with the graph's latest outputs for it."""

    text: str
    rule: int = 0
    one_request: float = 0
    vector: Sequence[float] | None = None
    out: dict[str, Any] = field(default_factory=dict)
    parts: list["Passage"] = field(default_factory=list)
    decision: Decision | None = None

    def tree(self) -> list["Passage"]:
        return [self, *(below for part in self.parts for below in part.tree())]


def batches(passages: list[Passage]) -> Iterator[list[Passage]]:
    """Groups texts of like length, which bounds both padding and memory."""
    batch: list[Passage] = []
    for p in sorted(passages, key=lambda p: len(p.text)):
        if batch and (len(batch) == BATCH_TEXTS or len(p.text) * (len(batch) + 1) > BATCH_CHARACTERS):
            yield batch
            batch = []
        batch.append(p)
    if batch:
        yield batch


def padded(rows: list[list[int]]) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [-1] * (width - len(row)) for row in rows], np.int32)


def cut_score(weights: dict[str, float], whole: Passage, sides: list[Passage], familiarity: str) -> float:
    weaker, stronger = sorted(side.out["static_top"] for side in sides)
    gain = sum(side.out[familiarity] for side in sides) / 2 - whole.out[familiarity]
    terms = {"weaker": weaker, "stronger": stronger, "whole": whole.out["static_top"], "gain": gain, "bias": 1}
    return sum(weights[name] * value for name, value in terms.items())


class Router:
    """For a model trained on a remote embedder, `embed` must return that embedder's vectors."""

    def __init__(self, folder: str | Path, embed: Embed | None = None, threads: int = 0) -> None:
        self.info = load(folder, "router.json")
        if (self.info["format"], self.info["version"]) != ("turnout-onnx", 1):
            raise ValueError(f"{folder} is not an export that this caller reads")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(Path(folder, "router.onnx"), options, ["CPUExecutionProvider"])
        self.inputs = [value.name for value in self.session.get_inputs()]
        self.outputs = [value.name for value in self.session.get_outputs()]
        self.rules, self.embed = Rules(load(folder, "rules.json")), embed
        if "token_ids" in self.inputs:
            self.tokenizer = Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
        if probe := self.info.get("probe"):
            vector = np.array(self._embed([probe["text"]])[0])
            length = np.linalg.norm(vector)
            if len(vector) != len(probe["vector"]) or not vector @ probe["vector"] > probe["min_cosine"] * length:
                raise ValueError(f"embed does not give the vectors of {self.info['embedder']['name']}")

    def route(self, texts: Sequence[str]) -> list[Decision]:
        """Returns status, intent, intents, guess, confidence and rung for each text."""
        sizes = [len(text.encode(errors="surrogatepass")) for text in texts]
        requests = [Passage(clean(t) if n <= self.info["max_bytes"] else "") for t, n in zip(texts, sizes, strict=True)]
        for p in requests:
            p.rule = self.rules.match(p.text)
        self._run(requests, AS_NEEDED)
        self._weigh_cuts(self._lacking(requests, "needs_cuts"))
        self._run(self._with_vectors(self._lacking(requests, "needs_embedding")), AS_NEEDED)
        return [p.decision or self._decision(**p.out) for p in requests]

    def token_ids(self, texts: list[str]) -> list[list[int]]:
        return [self.tokenizer.encode(text).ids for text in texts]

    def _run(self, passages: list[Passage], reach: int) -> None:
        for batch in batches(passages):
            feed = {
                "code_points": padded([list(map(ord, p.text)) or [-1] for p in batch]),
                "one_request": np.array([p.one_request for p in batch], np.float64),
                "reach": np.array([reach], np.int32),
            }
            if "rule" in self.inputs:
                feed["rule"] = np.array([p.rule for p in batch], np.int32)
            if "token_ids" in self.inputs:
                feed["token_ids"] = padded(self.token_ids([p.text for p in batch]))
            if "vectors" in self.inputs:
                absent = [0.0] * self.info["embedder"]["dim"]
                feed["vectors"] = np.array([absent if p.vector is None else p.vector for p in batch], np.float32)
            columns = [column.tolist() for column in self.session.run(self.outputs, feed)]
            for p, *row in zip(batch, *columns, strict=True):
                p.out = dict(zip(self.outputs, row, strict=True))

    def _lacking(self, requests: list[Passage], status: str) -> list[Passage]:
        return [p for p in requests if not p.decision and self.info["statuses"][p.out["status"]] == status]

    def _embed(self, texts: list[str]) -> Sequence[Sequence[float]]:
        if not self.embed:
            raise ValueError(f"the model was trained on {self.info['embedder']['name']}: pass embed")
        return self.embed([self.info["embedder"].get("prefix", "") + text for text in texts])

    def _with_vectors(self, passages: list[Passage]) -> list[Passage]:
        if passages and "vectors" in self.inputs:
            for p, vector in zip(passages, self._embed([p.text for p in passages]), strict=True):
                p.vector = vector
        return passages

    def _weigh_cuts(self, requests: list[Passage]) -> None:
        level = requests
        for _ in range(self.info["compound"]["max_depth"]):
            level = self._split(level)
        self._run(self._with_vectors([below for p in requests if p.parts for below in p.tree()]), EVERY_RUNG)
        for p in requests:
            intents, confidence, in_scope, several = self._resolve(p)
            p.one_request = 1 - several
            if several >= 0.5:
                confidence = round(confidence, 6)
                routed = confidence > 0 and confidence >= self.info["threshold"]
                status = "routed" if routed else "out_of_scope" if in_scope < 0.5 else "unsure"
                p.decision = self._decision(
                    status=self.info["statuses"].index(status),
                    intents=intents if routed else [],
                    guess=intents[0] if routed else p.out["single_intent"],
                    confidence=confidence,
                    rung=self.info["rungs"].index(self.info["last_rung"]),
                )
        self._run([p for p in requests if not p.decision], AS_NEEDED)

    def _split(self, passages: list[Passage]) -> list[Passage]:
        """Gives each passage the sides of its best cut, if that is suspect, and returns all those sides."""
        cuts = [[[Passage(p.text[:end]), Passage(p.text[at:])] for end, at in p.out["cuts"] if end] for p in passages]
        self._run([side for pairs in cuts for pair in pairs for side in pair], STATIC_ONLY)
        for p, pairs in zip(passages, cuts, strict=True):
            best, best_score = [], 0.0
            for left, right in pairs:
                score = left.out["static_top"] * right.out["static_top"]
                if left.out["static_intent"] != right.out["static_intent"] and score > best_score:
                    best, best_score = [left, right], score
            if best and cut_score(self.info["compound"]["suspect"], p, best, "static_familiarity") > 0:
                p.parts = best
        return [part for p in passages for part in p.parts]

    def _resolve(self, p: Passage) -> tuple[list[int], float, float, float]:
        """Returns intents, confidence, the chance of being in scope, and that of holding several requests."""
        intent, confidence, in_scope = p.out["single_intent"], p.out["single_confidence"], p.out["single_in_scope"]
        sides = [self._resolve(part) for part in p.parts]
        intents = list(dict.fromkeys(i for side in sides for i in side[0]))
        if len(intents) < 2:
            return [intent], confidence, in_scope, 0
        several = 1 / (1 + math.exp(-cut_score(self.info["compound"]["several"], p, p.parts, "familiarity")))
        if several < 0.5:
            return [intent], confidence * (1 - several), in_scope, several
        (_, left, left_scope, _), (_, right, right_scope, _) = sides
        confidence = several * left * right / max(math.sqrt(left_scope * right_scope), 1e-12)
        return sorted(intents, key=lambda i: i != intent), confidence, max(left_scope, right_scope), several

    def _decision(
        self, status: int, intents: list[int], guess: int, confidence: float, rung: int, **_: Any
    ) -> Decision:
        names = [self.info["intents"][i] for i in intents if i >= 0]
        return {
            "status": self.info["statuses"][status],
            "intent": names[0] if names else None,
            "intents": names,
            "guess": self.info["intents"][guess] if guess >= 0 else None,
            "confidence": confidence if rung >= 0 else None,
            "rung": self.info["rungs"][rung] if rung >= 0 else None,
        }


def check(folder: str | Path) -> list[str]:
    """Returns a line for each way in which this caller departs from the folder's test vectors."""
    vectors, prefix = load(folder, "test-vectors.json"), load(folder, "router.json")["embedder"].get("prefix", "")
    router = Router(folder, lambda texts: [vectors["embeddings"][text.removeprefix(prefix)] for text in texts])
    faults = []
    for case, got in zip(vectors["cases"], router.route([case["text"] for case in vectors["cases"]]), strict=True):
        want = {key: case[key] for key in ("clean", "rule", "token_ids") if key in case} | case["decision"]
        got |= {"clean": clean(case["text"]), "rule": router.rules.match(case["clean"])}
        if "token_ids" in want:
            got["token_ids"] = router.token_ids([case["clean"]])[0]
        if abs((got["confidence"] or 0) - want["confidence"]) <= case["tolerance"]:
            del want["confidence"]
        faults += [
            f"{case['text']!r:.60}: {key} is {got[key]}, not {want[key]}" for key in want if got[key] != want[key]
        ]
    return faults


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if len(sys.argv) > 2:
        print(*map(json.dumps, Router(sys.argv[1]).route(sys.argv[2:])), sep="\n")
    elif failures := check(sys.argv[1]):
        sys.exit("\n".join(failures))
    else:
        print("All test vectors hold.")
