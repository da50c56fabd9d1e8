"""Two-dimensional pictures of many-dimensional states."""

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE


def embed(states: pd.DataFrame, random_state: int) -> pd.DataFrame:
    """t-SNE of the rows. Equal rows share a point, where t-SNE would push them apart."""
    distinct, inverse = np.unique(states.to_numpy().round(4), axis=0, return_inverse=True)
    if len(distinct) < 4 or distinct.shape[1] < 2:
        points = np.linalg.norm(distinct - distinct[0], axis=1)[:, None] * [1, 0]
    else:
        perplexity = min(30, (len(distinct) - 1) / 3)
        points = TSNE(perplexity=perplexity, random_state=random_state).fit_transform(distinct)
    return pd.DataFrame(points[inverse.ravel()], states.index, ["t-SNE 1", "t-SNE 2"])
