#!/usr/bin/env python3
"""Time PyTorch's training step on the batches of BenchmarkStep in embedding/encoder/tune.

Both sides train the transformer layers and one prototype for each intent with AdamW, without dropout.
Only the Go side also pays for a contrastive term.
Batch b of n holds the rows b, b + n, b + 2n and so on, 32 in all. Prints one JSON line.
"""

import argparse
import csv
import json
import os
import time

import torch
from torch.nn.functional import cross_entropy, normalize
from transformers import AutoModel, AutoTokenizer, BatchEncoding

BATCH = 32
MOST_BATCHES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--passes", type=int, default=3, help="timed passes over the batches")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    with open(args.train, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    intents = sorted({row["label"] for row in rows})
    tokenizer, model = AutoTokenizer.from_pretrained(args.model), AutoModel.from_pretrained(args.model).eval()
    count = len(rows) // BATCH
    batches = [
        (
            tokenizer([row["text"] for row in batch], padding=True, truncation=True, return_tensors="pt"),
            torch.tensor([intents.index(row["label"]) for row in batch]),
        )
        for batch in (rows[first::count][:BATCH] for first in range(min(count, MOST_BATCHES)))
    ]
    model.requires_grad_(False)
    model.encoder.layer.requires_grad_(True)
    prototypes = torch.nn.Parameter(normalize(torch.randn(len(intents), model.config.hidden_size)))
    optimizer = torch.optim.AdamW([*model.encoder.layer.parameters(), prototypes], lr=1e-5, fused=True)

    def step(texts: BatchEncoding, classes: torch.Tensor) -> None:
        optimizer.zero_grad()
        vectors = normalize((model(**texts).last_hidden_state * texts["attention_mask"][..., None]).sum(1))
        cross_entropy(12 * vectors @ normalize(prototypes).T, classes).backward()
        optimizer.step()

    step(*batches[0])
    start = time.perf_counter()
    for batch in batches * args.passes:
        step(*batch)
    step_ms = 1e3 * (time.perf_counter() - start) / (len(batches) * args.passes)
    tokens = sum(int(texts["attention_mask"].sum()) for texts, _ in batches) / len(batches)
    print(json.dumps({"step_ms": round(step_ms, 1), "tokens_per_step": tokens, "threads": args.threads}))


if __name__ == "__main__":
    main()
