"""Models made by hand, for tests of what reads them."""

import numpy as np
import pyarrow as pa

from wvcore.artifacts import Model, Versions
from wvcore.core import Location
from wvcore.text.ngrams import NgramScheme, NgramVectors
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import Tokenizer
from wvcore.vectors import Vectors

WORDS = ["the", "king", "queen", "man", "woman", "cat", "dog", "naïve", "हिन्दी", "don't", "3.14", "</s>", "new_york"]


def made(words=WORDS, matrix=None, dim=12, tokenizer=None, ngrams=False, **fields):
    """Random vectors unless `matrix` is given. Word i of n has the count 10 (n - i)."""
    words = [f"w{number}" for number in range(words)] if isinstance(words, int) else words
    random = np.random.default_rng(len(words))
    matrix = np.asarray(random.normal(size=(len(words), dim)) if matrix is None else matrix, np.float32)
    if ngrams:
        scheme = NgramScheme(3, 5, 1000)
        buckets = np.unique(scheme.hash(pa.array(words))[1])
        fields["ngrams"] = NgramVectors(scheme, buckets, random.normal(size=(len(buckets), dim)).astype(np.float32))
    fields.setdefault("text", TextPipeline(tokenizer or Tokenizer()))
    return Vectors(Model(pa.array(words), 10 * np.arange(len(words), 0, -1), matrix, **fields))


def with_pieces(byte_level=False):
    """A BPE model in which the piece "ing" has no vector, though "in" and "g" do."""
    from tokenizers import Tokenizer as Pieces
    from tokenizers import models, pre_tokenizers

    merges = [("i", "n"), ("in", "g"), ("k", "ing"), ("Ġ", "king")]
    pieces = [*"Ġkings", *map("".join, merges)]
    bpe = Pieces(models.BPE({piece: number for number, piece in enumerate(pieces)}, merges))
    if byte_level:
        bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return made([piece for piece in pieces if piece != "ing"], text=TextPipeline(Tokenizer(), bpe=bpe.to_str()))


def published(vectors, out, name="sgns"):
    """The model's folder, with `vectors` as its promoted version."""
    versions = Versions(Location.of(out) / "models" / name)
    versions.decide(versions.publish(vectors.model), promote=True, by="run")
    return versions.folder.url


def in_gensim(vectors):
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors.dim)
    keyed.add_vectors(vectors.words, vectors.matrix)
    return keyed
