#!/usr/bin/env python3
"""Write two tiny random models, and in expected.safetensors what PyTorch computes when it trains them."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy, normalize
from transformers import BertConfig, BertModel, MPNetConfig, MPNetModel, PreTrainedModel

# tape_test.go holds the same batch. Id 1 is MPNet's padding.
TEXTS = [[2, 5, 3], [2, *range(4, 23), 3], [7], [2, 9, 9, 8, 11, 4, 3]]
TARGETS = torch.tensor([[1, 0, 0], [0, 1, 0], [0.5, 0, 0.5], [0, 0, 1]])
SHAPE = {
    "vocab_size": 24,
    "hidden_size": 32,
    "intermediate_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "max_position_embeddings": 24,
}


def embed(model: PreTrainedModel) -> torch.Tensor:
    return normalize(torch.stack([model(torch.tensor([ids])).last_hidden_state[0].mean(0) for ids in TEXTS]))


def objective(vectors: torch.Tensor, prototypes: torch.Tensor, peers: torch.Tensor) -> torch.Tensor:
    member, own = (TARGETS > 0).float(), torch.eye(len(TEXTS), dtype=torch.bool)
    classmates = normalize((member @ member.T).masked_fill(own, 0), p=1)
    contrast = cross_entropy((12 * vectors @ peers.T).masked_fill(own, -1e4), classmates)
    return cross_entropy(12 * vectors @ normalize(prototypes).T, TARGETS) / 2 + contrast


def write(model: PreTrainedModel, folder: Path) -> None:
    model.eval()
    for name, parameter in model.named_parameters():
        torch.nn.init.normal_(parameter, mean=float(name.endswith("LayerNorm.weight")), std=0.2)
    shutil.rmtree(folder, ignore_errors=True)
    model.save_pretrained(folder)

    peers = vectors = embed(model).detach()
    prototypes = torch.nn.Parameter(normalize((TARGETS > 0).float().T @ vectors))
    optimizer = torch.optim.AdamW([*model.encoder.layer.parameters(), prototypes], lr=1e-3, weight_decay=0.01)
    expected, losses = {"vectors": vectors}, []
    for step in range(4):
        optimizer.zero_grad()
        current = embed(model)
        loss = objective(current, prototypes, peers)
        peers = current.detach()
        loss.backward()
        losses.append(loss.item())
        if step == 0:
            # Gradients in the order of parametersOf, where queries, keys and values are one layer.
            parts = []
            for layer in model.encoder.layer:
                own = list(layer.parameters())
                parts += [*own[0:6:2], *own[1:6:2], *own[6:]]
            expected["gradient"] = torch.cat([part.grad.flatten() for part in [*parts, prototypes]])
        optimizer.step()
    save_file(expected | {"losses": torch.tensor(losses)}, folder / "expected.safetensors")


if __name__ == "__main__":
    torch.manual_seed(0)
    write(BertModel(BertConfig(**SHAPE), add_pooling_layer=False), Path(__file__).parent / "bert")
    write(MPNetModel(MPNetConfig(**SHAPE), add_pooling_layer=False), Path(__file__).parent / "mpnet")
