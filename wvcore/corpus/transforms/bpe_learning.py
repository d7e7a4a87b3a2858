"""Learning merges from word counts."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from wvcore.core import UserError
from wvcore.corpus.vocabulary.word_ids import Vocabulary

UNKNOWN, CONTINUES = "[UNK]", "##"
# The trainer takes only text, so each word is repeated by its count, scaled down to about this many in all.
_FED_WORDS = 4_000_000
_LEAST_LETTER_COUNT = 5


def _repeated(words: list[str], repeats: list[int]) -> Iterator[str]:
    line: list[str] = []
    length = 0
    for word, count in zip(words, repeats, strict=True):
        line.append(f"{word} " * count)
        length += count
        if length >= 1000:
            yield "".join(line)
            line, length = [], 0
    yield "".join(line)


def _common_letters(vocabulary: Vocabulary) -> list[str]:
    """By their true counts, since scaling down would lose the rarer ones."""
    points = np.frombuffer("".join(vocabulary.words.to_pylist()).encode("utf-32-le"), "<u4")
    counts = np.bincount(points, np.repeat(vocabulary.counts, pc.utf8_length(vocabulary.words).to_numpy()))
    return list(map(chr, np.flatnonzero(counts >= _LEAST_LETTER_COUNT)))


def learn_merges(vocabulary: Vocabulary, size: int) -> str:
    """The text of a tokenizer.json. A piece that does not start its word begins with ##."""
    scale = min(1.0, _FED_WORDS / vocabulary.counts.sum())
    # Rounding the running total keeps the rare words' joint weight, which rounding each count would lose.
    repeats = np.diff(np.rint(np.cumsum(vocabulary.counts) * scale), prepend=0).astype(np.int64)
    words = vocabulary.words.filter(repeats > 0).to_pylist()
    letters = sorted(letter for letter in {*"".join(words), *_common_letters(vocabulary)} if not letter.isspace())

    tokenizer = Tokenizer(models.BPE(unk_token=UNKNOWN, continuing_subword_prefix=CONTINUES, fuse_unk=True))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    # The trainer numbers ##-letters in hash order and breaks ties by number. Listing them first fixes its result.
    listed = [UNKNOWN, *letters, *(CONTINUES + letter for letter in letters)]
    if len(listed) >= size:
        raise UserError(
            f"The corpus's letters alone make {len(listed):,} pieces. Raise bpe.vocab_size well above that."
        )
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=listed, continuing_subword_prefix=CONTINUES, show_progress=False
    )
    tokenizer.train_from_iterator(_repeated(words, repeats[repeats > 0].tolist()), trainer)
    return json.dumps(json.loads(tokenizer.to_str()) | {"added_tokens": []}, ensure_ascii=False)
