"""Time ONNX Runtime int8 on the multilingual encoder, with the code that times it on the English one.

usage: multilingual.py SPEED.py CSV [--threads N]
"""

import argparse
import csv
import json
import runpy
import statistics
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def export(path: Path) -> str:
    """Write the model as ONNX, once."""
    if path.exists():
        return str(path)
    import torch
    from transformers import AutoModel

    class Encoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = AutoModel.from_pretrained(MODEL, attn_implementation="eager")

        def forward(self, ids: Any, mask: Any, types: Any) -> Any:
            return self.model(input_ids=ids, attention_mask=mask, token_type_ids=types).last_hidden_state

    names, ones = ["input_ids", "attention_mask", "token_type_ids"], torch.ones(2, 8, dtype=torch.long)
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    path.parent.mkdir(parents=True, exist_ok=True)
    inputs = (ones, ones.tril(5), ones * 0)
    torch.onnx.export(Encoder().eval(), inputs, path, input_names=names, dynamic_axes=axes, dynamo=False)
    return str(path)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("speed")
    parser.add_argument("csv")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    with open(args.csv, newline="", encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]

    peer = runpy.run_path(args.speed)["feed"].__globals__
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(128)
    tokenizer.enable_padding(pad_id=1)
    folder = peer["WORK"] / "multilingual"
    peer.update(tokenizer=tokenizer, WORK=folder, plain_graph=lambda: export(folder / "plain.onnx"))
    embed = peer["onnx_runtime"](True, args.threads, texts)
    times = [1e3 * peer["seconds"](lambda text=text: embed([text])) for text in texts]
    rate = max(peer["bulk"](embed, texts, size) for size in (8, 32, 64))
    print(json.dumps({"p50_ms": statistics.median(times), "texts_per_s": rate}))


if __name__ == "__main__":
    main()
