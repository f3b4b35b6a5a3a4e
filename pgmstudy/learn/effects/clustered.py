"""Errors of a regression on clustered or weighted rows, which hold with few clusters too (Bell and McCaffrey 2002)."""

import numpy as np

_DETERMINED = 1e-8  # a cluster that leaves less of a direction to the others fixes it alone
_MOST_PAIRED = 300  # clusters. Among more, the fit hardly ties their residuals together


def cluster_scores(
    terms: np.ndarray,
    residuals: np.ndarray,
    gradients: np.ndarray,
    cluster_of: np.ndarray,
    survey_weights: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Clusters x estimates: each cluster's part in the error of `gradients` @ slopes. Also their degrees of freedom.

    `terms` and `residuals` are multiplied by the roots of the regression's weights. A fit hides some of each cluster's
    own error, so its residuals are multiplied by (I - H)^(-1/2), with H its block of the hat matrix. The degrees of
    freedom allow for the residuals' correlation within clusters (Imbens and Kolesár 2016).
    """
    basis, lengths, directions = np.linalg.svd(terms, full_matrices=False)
    kept = lengths > 1e-9 * lengths[0]
    basis = basis[:, kept]
    influences = basis @ (directions[kept] @ gradients.T / lengths[kept, None])
    sizes = np.bincount(cluster_of)
    order = np.argsort(cluster_of, kind="stable")
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]  # clusters x their rows
        left, singular_values, _ = np.linalg.svd(basis[rows], full_matrices=False)
        unexplained = 1 - singular_values**2
        stretch = np.where(unexplained > _DETERMINED, np.maximum(unexplained, _DETERMINED) ** -0.5, 0) - 1
        influences[rows] += left @ (stretch[:, :, None] * (left.transpose(0, 2, 1) @ influences[rows]))

    def by_cluster(by_row: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_row[order], starts)

    sums = by_cluster(residuals)
    n_pairs = max(sizes @ (sizes - 1), 1)
    correlation = np.clip((sums @ sums / max(residuals @ residuals, 1e-300) - 1) * len(residuals) / n_pairs, 0, 1)
    totals = by_cluster(basis)
    freedom = []
    for own in influences.T:
        squares = by_cluster(own**2)
        if len(sizes) <= _MOST_PAIRED:
            fitted = by_cluster(basis * own[:, None])
            shared = np.diag(by_cluster(own)) - totals @ fitted.T
            spread = (1 - correlation) * (np.diag(squares) - fitted @ fitted.T) + correlation * shared.T @ shared
            found = np.trace(spread) ** 2 / max(np.square(spread).sum(), 1e-300)
        else:
            found = _satterthwaite(squares)
        if survey_weights is not None:
            found = min(found, _satterthwaite(by_cluster(own**2 * survey_weights)))
        freedom.append(found)
    return by_cluster(influences * residuals[:, None]), np.array(freedom)


def _satterthwaite(variances: np.ndarray) -> float:
    """The degrees of freedom of a sum of independent squares."""
    return float(variances.sum() ** 2 / max(variances @ variances, 1e-300))
