"""Runs the Python caller on the job that a Go test writes to stdin."""

import json
import sys
from pathlib import Path
from typing import Any

import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples" / "python"))
import turnout_onnx  # noqa: E402


def run(job: dict[str, Any]) -> dict[str, Any]:
    onnx.checker.check_model(Path(job["dir"], "router.onnx"), full_check=True)
    router = turnout_onnx.Router(job["dir"], lambda texts: [job["embeddings"][text] for text in texts], threads=1)
    decisions = router.route(job["texts"])
    texts = [turnout_onnx.clean(text) for text in job["texts"]]
    rules = [router.rules.match(text) for text in texts]
    # One run of the graph, by a caller who knows nothing of cuts or vectors.
    naive = [turnout_onnx.Passage(text, rule) for text, rule in zip(texts[: job["naive"]], rules, strict=False)]
    router._run(naive, turnout_onnx.AS_NEEDED)
    faults = turnout_onnx.check(job["dir"])
    # Alone, a text with no word, field or known n-gram leaves tensors empty.
    for text, together in zip(job["texts"][:8], decisions, strict=False):
        if router.route([text])[0]["status"] != together["status"] and job["naive"]:
            faults.append(f"{text!r} is decided otherwise when alone")
    return {
        "faults": faults,
        "decisions": decisions,
        "rules": rules,
        "naive": [router._decision(**p.out) for p in naive],
    }


print(json.dumps(run(json.load(sys.stdin))))
