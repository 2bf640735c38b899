"""A dataset's rows on a plane, by PCA and by t-SNE. No model and no label has a part in it."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from foldwise.evaluation.splits.folds import Fold
from foldwise.refusal import Refusal
from foldwise_worker.diagnostics import subsets
from foldwise_worker.diagnostics.context import DiagnosticContext, Piece

_MOST_ROWS = 1_000
_MOST_COMPONENTS = 50


def projection(context: DiagnosticContext) -> Piece:
    rows, seed = context.rows, context.seed
    taken = subsets.stratified(rows, np.arange(len(rows)), _MOST_ROWS, seed)
    if len(taken) < len(rows):
        context.notes.append(f"A sample of {len(taken):,} of {len(rows):,} rows (seed {seed}).")
    x, _ = context.encode_densely(Fold(0, 0, taken, taken[:1]), {})
    if np.count_nonzero(np.ptp(x, axis=0)) < 2:
        raise Refusal("A plane needs two columns that vary. The picture `features` shows each column.")
    pca = PCA(min(_MOST_COMPONENTS, *x.shape), random_state=seed)
    components = pca.fit_transform(x)
    tsne = TSNE(perplexity=min(30, (len(x) - 1) / 3), max_iter=500, random_state=seed)
    # With a test file, predictions are of its rows alone, and the training file has the same numbers.
    numbers = np.where(rows.is_of_test_file | ~rows.is_of_test_file.any(), rows.numbers, -1)
    return Piece(
        {
            "rows": numbers[taken].tolist(),
            "actual": rows.y[taken].tolist(),
            "pca": components[:, :2].tolist(),
            "explained": pca.explained_variance_ratio_[:2].tolist(),
            "tsne": tsne.fit_transform(components).tolist(),
        }
    )
