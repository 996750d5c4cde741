"""Write reference.json: what scikit-learn and SciPy give on a small made-up problem."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import normalize

random = np.random.default_rng(0)
labels: np.ndarray = np.arange(72) % 4
x = normalize(random.normal(size=(4, 16))[labels] + 1.5 * random.normal(size=(72, 16))).round(4)
ngrams = normalize(random.random((72, 12)) * (random.random((72, 12)) < 0.3)).round(4)
several = np.eye(4)[labels] + np.eye(4)[(labels + 1) % 4] * (x[:, :1] > 0.1)
train, test = slice(0, 60), slice(60, 72)
logistic = LogisticRegression(C=10, tol=1e-10, max_iter=10_000)
scores, positive, weights = random.integers(0, 9, 40) / 8, random.random(40) < 0.6, random.random(40).round(2)


def kernel_ridge(gamma: float) -> np.ndarray:
    kernel = np.exp(gamma * (x @ x.T - 1)) + 0.4 * ngrams @ ngrams.T
    ridge = KernelRidge(alpha=0.1, kernel="precomputed").fit(kernel[train, train], np.eye(4)[labels[train]])
    return np.asarray(ridge.predict(kernel[test, train]))


reference = {
    "Vectors": x,
    "Ngrams": ngrams,
    "Labels": labels,
    "Several": several,
    "Logistic": logistic.fit(x[train], labels[train]).predict_proba(x[test]),
    "OneVsRest": OneVsRestClassifier(logistic).fit(x[train], several[train]).predict_proba(x[test]),
    "Centroid": x[test] @ normalize(NearestCentroid().fit(x[train], labels[train]).centroids_).T,
    "Kernel": kernel_ridge(2),
    "TunedKernel": kernel_ridge(4),
    "Scores": scores,
    "Positive": positive,
    "Weights": weights,
    "AUROC": roc_auc_score(positive, scores, sample_weight=weights),
    "Bounds": [
        [k, n, binomtest(k, n, alternative="greater").proportion_ci(0.9).low]
        for k, n in [(22, 22), (95, 100), (3, 10), (1880, 2000)]
    ],
}
plain = {name: np.round(v, 6).tolist() if np.asarray(v).dtype == float else v.tolist() for name, v in reference.items()}
Path(__file__).with_suffix(".json").write_text(json.dumps(plain) + "\n")
