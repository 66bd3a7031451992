"""The first paper's clustering, as published. It is for comparison: on a town it finds one site."""

from typing import Any

import numpy as np

from roadwatch.fusion.arrays import Floats, Ints
from roadwatch.fusion.findings import top_types

LEAST_GAIN = 0.001  # in square degrees, which is why the search stops so soon


def published_kmeans(degrees: Floats, kind: Ints, confidence: Floats) -> list[dict[str, Any]]:
    """Raise k until the mean within-cluster sum of squares gains 0.001 or less.

    `degrees` has a latitude and a longitude for each report.
    """
    from sklearn.cluster import KMeans  # not in the clustering function's layer

    best, spread = None, np.inf
    for k in range(1, len(np.unique(degrees, axis=0)) + 1):
        model = KMeans(k, n_init=1, random_state=0).fit(degrees)
        if spread - model.inertia_ / k <= LEAST_GAIN:
            break
        best, spread = model, model.inertia_ / k
    if best is None:
        return []
    columns = {
        "lat": best.cluster_centers_[:, 0].tolist(),
        "lon": best.cluster_centers_[:, 1].tolist(),
        **top_types(best.labels_.astype(int), kind, confidence, best.n_clusters),
        "reports": np.bincount(best.labels_, minlength=best.n_clusters).tolist(),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
