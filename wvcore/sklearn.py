"""A scikit-learn transformer. It needs `pip install 'wvcore[sklearn]'`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("wvcore.sklearn needs scikit-learn. Run: pip install 'wvcore[sklearn]'") from error

from wvcore.run.train import train
from wvcore.vectors import Vectors, search
from wvcore.vectors.embedding import as_texts
from wvcore.vectors.loading import Path, opened
from wvcore.vectors.weighting import Weighting

_OF_TRAINING = ("dim", "epochs", "learning_rate", "window", "min_count", "threads")


class TextVectorizer(TransformerMixin, BaseEstimator):
    """Turns each text, or list of tokens, into a vector. `fit` trains a model on them, which is then `vectors_`.

    Args:
        kind: The kind of model, by default "sgns". "contrastive" suits most tasks on whole texts.
        dim: With `epochs`, `learning_rate`, `window`, `min_count` and `threads`: as in `wvcore.train`. None leaves
            each at its default. With `threads=1`, a fit can be repeated exactly.
        stem: A language to stem, such as "english".
        weighting: As in `Vectors.embed`.
        normalize: Scale each vector to length 1.
        random_state: The seed.
        settings: Any further keywords of `wvcore.train`.
        vectors: A `Vectors` or a path to use as it is. `fit` then trains nothing.
    """

    def __init__(
        self,
        kind: str | None = None,
        dim: int | None = None,
        *,
        epochs: int | None = None,
        learning_rate: float | None = None,
        window: int | None = None,
        min_count: int | None = None,
        threads: int | None = None,
        stem: str | None = None,
        weighting: Weighting | None = None,
        normalize: bool = True,
        random_state: int | np.random.RandomState | None = None,
        settings: Mapping[str, Any] | None = None,
        vectors: Vectors | Path | None = None,
    ) -> None:
        self.kind, self.dim, self.epochs, self.learning_rate, self.window = kind, dim, epochs, learning_rate, window
        self.min_count, self.threads, self.stem, self.random_state = min_count, threads, stem, random_state
        self.weighting, self.normalize, self.settings, self.vectors = weighting, normalize, settings, vectors

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on a list, a series or a one-column frame of texts."""
        if self.vectors is not None:
            self.vectors_ = opened(self.vectors)
            return self
        seed = self.random_state
        chosen = {name: getattr(self, name) for name in _OF_TRAINING}
        chosen["seed"] = seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed
        settings = {"progress": False, **(self.settings or {})} | {k: v for k, v in chosen.items() if v is not None}
        if self.stem:
            settings["tokenizer"] = settings.get("tokenizer", {}) | {"stem": self.stem}
        self.vectors_ = train(as_texts(X), self.kind, **settings)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit` and then `transform`. The texts are read once, so they may come from a generator."""
        return self.fit(texts := as_texts(X)).transform(texts)

    def transform(self, X: Any) -> np.ndarray:
        """A float32 row for each text. One with no known token gets zeros."""
        check_is_fitted(self)
        matrix = self.vectors_.embed_and_count(X, self.weighting)[0]
        return search.unit(matrix) if self.normalize else matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """textvectorizer0, textvectorizer1 and so on."""
        check_is_fitted(self)
        return np.array([f"textvectorizer{column}" for column in range(self.vectors_.dim)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.non_deterministic, tags.transformer_tags.preserves_dtype = self.threads != 1, []
        return tags
