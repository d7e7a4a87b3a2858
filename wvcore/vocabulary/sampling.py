"""How often each word is kept as a token, and how often it is drawn as noise."""

import numpy as np

# Names `default_sample` in a key: change it with the rule.
DEFAULT_RULE = "default-2"
# sqrt(r) + r reaches 1 at this r, so a word is thinned only once its frequency passes sample / _UNTHINNED.
_UNTHINNED = (3 - 5**0.5) / 2


def default_sample(counts: np.ndarray) -> float:
    """3e-5, raised until it spares the rarest third of the text, and every word seen under about 500 times."""
    tokens = int(counts.sum())
    spared_count = counts[np.searchsorted(np.cumsum(counts), tokens * 2 / 3)]
    return float(max(3e-5, _UNTHINNED * max(spared_count, 500) / tokens))


def keep_probability(counts: np.ndarray, sample: float) -> np.ndarray:
    """sqrt(t/f) + t/f for frequency f, as in word2vec. A `sample` of 0 keeps every token."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1.0)


def noise_probability(counts: np.ndarray, power: float) -> np.ndarray:
    weights = counts.astype(np.float64) ** power
    return weights / weights.sum()
