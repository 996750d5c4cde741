"""Write reference.safetensors: what sentence-transformers gives for the model-written texts.json.

The last text is also repeated until it is past every model's token limit.
"""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer

HERE = Path(__file__).parent
FIRST_TOKEN_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PREFIXES = {
    "sentence-transformers/all-MiniLM-L6-v2": "",
    "sentence-transformers/all-MiniLM-L12-v2": "",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "",
    "sentence-transformers/all-mpnet-base-v2": "",
    "intfloat/e5-small-v2": "query: ",
}


def main() -> None:
    texts = json.loads((HERE / "texts.json").read_text(encoding="utf-8"))
    texts.append(" ".join([texts[-1]] * 6))
    tensors = {}
    for name, prefix in PREFIXES.items():
        model = SentenceTransformer(name, device="cpu")
        inputs = [prefix + text.strip() for text in texts]
        tensors[name + "/vectors"] = model.encode(inputs, batch_size=1, normalize_embeddings=True)
        ids = [model.tokenizer(text, truncation=True, max_length=model.max_seq_length).input_ids for text in inputs]
        tensors[name + "/tokens"] = np.array([len(row) for row in ids], dtype=np.int32)
        with torch.no_grad():
            tensors[name + "/static"] = model[0].auto_model.embeddings(torch.tensor(ids[:1]))[0].mean(0).numpy()
        if name == FIRST_TOKEN_MODEL:
            tokens = model.encode(inputs[0], output_value="token_embeddings")
            tensors[name + "/cls"] = torch.nn.functional.normalize(tokens[0], dim=0).numpy()
    save_file(tensors, HERE / "reference.safetensors")


if __name__ == "__main__":
    main()
