#!/usr/bin/env python3
"""Time SetFit's training and score its model, to compare with `turnout train --tune`.

Needs `pip install setfit==1.2.0`. Prints one JSON line. train_s covers tuning the encoder and fitting
the head, but not imports or loading the model. accuracy is on in-scope rows, and oos_auroc ranks by top probability.
"""

import argparse
import contextlib
import csv
import json
import os
import sys
import tempfile
import time

import numpy as np
import torch
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.metrics import roc_auc_score

from datasets import Dataset


def read(path: str) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return [{"text": row["text"], "label": row["label"]} for row in csv.DictReader(file)]


def train(model: SetFitModel, rows: list[dict[str, str]]) -> float:
    """Train the model and return the seconds that it took."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        settings = TrainingArguments(output_dir=scratch, num_iterations=20, save_strategy="no", report_to="none")
        trainer = Trainer(model=model, args=settings, train_dataset=Dataset.from_list(rows))
        start = time.perf_counter()
        trainer.train()
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    model = SetFitModel.from_pretrained(args.model, device="cpu")
    seconds = train(model, [row for row in read(args.train) if row["label"] != "oos"])

    test = read(args.test)
    labels = np.array([row["label"] for row in test])
    scores = model.predict_proba([row["text"] for row in test], as_numpy=True)
    in_scope = labels != "oos"
    right = model.model_head.classes_[scores.argmax(1)] == labels
    auroc = None if in_scope.all() else round(roc_auc_score(in_scope, scores.max(1)), 4)
    print(json.dumps({"train_s": round(seconds, 2), "accuracy": round(right[in_scope].mean(), 4), "oos_auroc": auroc}))


if __name__ == "__main__":
    main()
