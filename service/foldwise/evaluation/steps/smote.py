"""SMOTE on prepared rows, with no fraction of a category or of a 0/1 column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC

from foldwise.evaluation.assembly import TrainingPart


@dataclass
class Smote:
    """Grows each class to the size of the largest, with rows between a row and one of its nearest neighbours.

    A category or a 0/1 column takes the commonest value among the neighbours. A class of one row has no
    neighbour, and stays as it is.
    """

    categories: str  # What their columns hold: "indicators", "codes", or "numbers" that can be mixed.
    seed: int

    def adjust(self, part: TrainingPart) -> TrainingPart:
        sizes, roles = np.bincount(part.y), np.array(list(part.roles))
        grown = np.flatnonzero((sizes > 1) & (sizes < sizes.max()))
        if not len(grown):
            return part
        is_indicator = (roles == "c") & (self.categories == "indicators")
        is_discrete = (roles == "b") | ((roles == "c") & (self.categories == "codes"))
        # The indicators of each category become one code: the column that holds its 1.
        ones = np.flatnonzero(is_indicator)[part.x[:, is_indicator].nonzero()[1]].reshape(len(part.y), -1)
        sampler = self.make_sampler(np.append(is_discrete[~is_indicator], [True] * ones.shape[1])).set_params(
            sampling_strategy=dict.fromkeys(grown.tolist(), sizes.max()),
            k_neighbors=min(5, sizes[grown].min() - 1),
            random_state=self.seed,
        )
        resampled, y = sampler.fit_resample(np.hstack([part.x[:, ~is_indicator], ones]), part.y)
        others, ones = np.hsplit(resampled, [np.count_nonzero(~is_indicator)])
        x = np.zeros((len(y), len(roles)))
        x[:, ~is_indicator] = others
        np.put_along_axis(x, ones.astype(int), 1, axis=1)
        return replace(part, x=x, y=y, groups=None, time=None)

    def make_sampler(self, is_discrete: Any) -> Any:
        if is_discrete.all():
            return SMOTEN()
        return SMOTENC(np.flatnonzero(is_discrete).tolist()) if is_discrete.any() else SMOTE()
