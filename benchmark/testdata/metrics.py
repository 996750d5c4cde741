"""Writes metrics.json: random decisions, and what scikit-learn and SciPy make of them.

Run it in this folder. Each jackknife is done the slow way, by scoring again without each row.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.preprocessing import MultiLabelBinarizer

Row = dict[str, Any]
Metric = Callable[[list[Row], str], float]
INTENTS = list("abcdef")
rng = np.random.default_rng(7)


def draw(several: bool) -> list[str]:
    size = int(rng.integers(1, 3)) if several else 1
    return sorted(rng.choice(INTENTS[:4], size, replace=False).tolist())


def decide(want: list[str], skill: float, several: bool) -> Row:
    right = bool(want) and rng.random() < skill
    candidate = want if right else ["f"] if rng.random() < 0.2 else draw(several)
    # Odd hundredths give ties, and stay off the bins' edges.
    confidence = round(int(rng.beta(4, 2) * 25 if right else rng.beta(2, 2) * 25) / 25 + 0.01, 2)
    return {"candidate": candidate, "confidence": confidence, "answered": confidence > 0.45}


def answer(row: Row, router: str) -> list[str]:
    return row[router]["candidate"] if row[router]["answered"] else []


def f1(average: str) -> Metric:
    def score(rows: list[Row], router: str) -> float:
        binarizer = MultiLabelBinarizer(classes=INTENTS)
        truth = binarizer.fit_transform([row["want"] for row in rows])
        given = binarizer.transform([answer(row, router) for row in rows])
        labels = np.flatnonzero(truth.any(axis=0)) if average == "macro" else None
        return f1_score(truth, given, labels=labels, average=average, zero_division=0)

    return score


def precision(rows: list[Row], router: str) -> float:
    answered = [row for row in rows if row[router]["answered"]]
    return accuracy_score([str(row["want"]) for row in answered], [str(answer(row, router)) for row in answered])


def auroc(rows: list[Row], router: str) -> float:
    return roc_auc_score([bool(row["want"]) for row in rows], [row[router]["confidence"] for row in rows])


def ece(rows: list[Row], router: str) -> float:
    confidence = [row[router]["confidence"] for row in rows]
    right, mean = calibration_curve([row[router]["candidate"] == row["want"] for row in rows], confidence, n_bins=10)
    sizes = np.histogram(confidence, bins=10, range=(0, 1))[0]
    return float(np.average(abs(right - mean), weights=sizes[sizes > 0]))


def jackknife(rows: list[Row], score: Callable[[list[Row]], float], least: float) -> Row:
    n, value = len(rows), score(rows)
    error = np.sqrt((n - 1) * np.var([score(rows[:i] + rows[i + 1 :]) for i in range(n)]))
    low, high = stats.t.interval(0.95, n - 1, value, error)
    p = 2 * stats.t.sf(abs(value) / error, n - 1)
    return {"value": value, "low": max(low, least), "high": min(high, 1), "p": p}


def alone(rows: list[Row], metric: Metric) -> Row:
    return jackknife(rows, lambda part: metric(part, "a"), 0)


def paired(rows: list[Row], metric: Metric) -> Row:
    return jackknife(rows, lambda part: metric(part, "a") - metric(part, "b"), -1)


def wilson(outcomes: list[bool]) -> Row:
    test = stats.binomtest(sum(outcomes), len(outcomes))
    low, high = test.proportion_ci(method="wilson")
    return {"value": test.statistic, "low": low, "high": high}


def mcnemar(first: list[bool], second: list[bool]) -> Row:
    a, b = np.array(first, float), np.array(second, float)
    low, high = stats.ttest_rel(a, b).confidence_interval()
    p = stats.binomtest(int((a > b).sum()), int((a != b).sum())).pvalue
    return {"value": a.mean() - b.mean(), "low": low, "high": high, "p": p}


def case(several: bool) -> Row:
    # One intent has a single row, and one is only ever guessed.
    wants = [["e"]] + [[] if rng.random() < 0.2 else draw(several) for _ in range(59)]
    rows: list[Row] = [{"want": w, "a": decide(w, 0.85, several), "b": decide(w, 0.6, several)} for w in wants]
    guessed = {r: [row[r]["candidate"][0] in row["want"] for row in rows if row["want"]] for r in "ab"}
    answered = {r: [row[r]["answered"] for row in rows] for r in "ab"}
    quality = {
        "accuracy": wilson(guessed["a"]),
        "macro_f1": alone(rows, f1("macro")),
        "micro_f1": alone(rows, f1("micro")),
        "precision": wilson([answer(row, "a") == row["want"] for row in rows if row["a"]["answered"]]),
        "coverage": wilson(answered["a"]),
        "oos_refused": wilson([not row["a"]["answered"] for row in rows if not row["want"]]),
        "oos_auroc": alone(rows, auroc),
        "ece": alone(rows, ece),
    }
    comparison = {
        "accuracy": mcnemar(guessed["a"], guessed["b"]),
        "macro_f1": paired(rows, f1("macro")),
        "precision": paired(rows, precision),
        "coverage": mcnemar(answered["a"], answered["b"]),
    }
    return {"rows": rows, "quality": quality, "comparison": comparison}


def quantile(values: list[float], p: float) -> Row:
    low, high = stats.quantile_test(values, p=p).confidence_interval()
    return {"value": np.quantile(values, p, method="inverted_cdf"), "low": low, "high": high}


values = rng.lognormal(size=131).round(4).tolist()
interval = stats.ttest_1samp(values, 0).confidence_interval()
fixture = {
    "cases": [case(False), case(True)],
    "values": values,
    "p50": quantile(values, 0.5),
    "p95": quantile(values, 0.95),
    "mean": {"value": np.mean(values), "low": interval.low, "high": interval.high},
    "exceeds": stats.ttest_1samp(values, 1.2, alternative="greater").pvalue,
}
Path("metrics.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")
