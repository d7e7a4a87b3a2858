"""model2vec's folder: model.safetensors, config.json, and a tokenizer.json that splits text as the model does."""

import json
from collections.abc import Callable
from typing import IO

import numpy as np

from wvcore.artifacts import Model
from wvcore.core import Location, Record, UserError
from wvcore.text import markup, segmenters
from wvcore.text.tokenizer import Tokenizer
from wvcore.text.words import BEFORE_NFKC, TURKISH_LETTERS, exported_word_pattern
from wvcore.vectors.exchange.vector_bytes import Found, Malformed

# Each entity costs a pass over the text, so only those that escaping produces are decoded, the ampersand last.
_MARKUP = (
    *markup.REPLACEMENTS,
    ("&(?:apos|rsquo|#0?39|#x27|#8217);", "'"),
    ("&(?:nbsp|lt|gt|quot|[lr]dquo|[mn]dash|hellip|#34|#160);", " "),
    ("&amp;", "&"),
)
# Hugging Face lowers each letter alone, so these first do what `words.lower` does by a letter's neighbours.
_BEFORE_LOWERING = ((rf"I(?=\p{{L}}*{TURKISH_LETTERS})", "ı"), ("İ", "i"), (r"(?<=\p{Cased})Σ(?!\p{Cased})", "ς"))


def _replacing(rules: tuple[tuple[str, str], ...]) -> list[Record]:
    return [{"type": "Replace", "pattern": {"Regex": pattern}, "content": content} for pattern, content in rules]


def _splitting(tokenizer: Tokenizer) -> tuple[list[Record], list[Record]]:
    """(normalizers, pre-tokenizers)."""
    normalizers: list[Record] = []
    splitter: Record = {"type": "WhitespaceSplit"}
    if tokenizer.finds_words:
        normalizers += [] if tokenizer.keep_markup else _replacing(_MARKUP)
        normalizers += [*_replacing(BEFORE_NFKC), {"type": "NFKC"}]
        splitter = {
            "type": "Split",
            "pattern": {"Regex": exported_word_pattern()},
            "behavior": "Removed",
            "invert": True,
        }
    if tokenizer.lowercase:
        turkish = (("I", "ı"),) if tokenizer.turkish else ()
        normalizers += [*_replacing((*turkish, *_BEFORE_LOWERING)), {"type": "Lowercase"}]
    return normalizers, [splitter]


def _piece_rows(model: Model) -> np.ndarray:
    """A row for each of the BPE tokenizer's ids. A piece without a vector gets the sum of those it was merged from."""
    pieces, row_of = model.text.pieces, {word: row for row, word in enumerate(model.words.to_pylist())}
    assert pieces is not None
    stand_ins = (pieces.stand_ins(piece, row_of.__contains__) for piece in pieces.strings.to_pylist())
    return np.stack([model.matrix[[row_of[part] for part in parts]].sum(axis=0) for parts in stand_ins])


def _tokenizer_and_rows(model: Model) -> tuple[Record, np.ndarray]:
    words, (normalizers, splitters) = model.words.to_pylist(), _splitting(model.text.tokenizer)
    if model.text.bpe is None:
        # model2vec leaves the unknown token out of a mean. No text can spell this one, since it holds a space.
        vocabulary = dict(zip([*words, "[UNK] "], range(len(words) + 1), strict=True))
        description: Record = {"model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK] "}}
        rows = np.pad(model.matrix, ((0, 1), (0, 0)))
    else:
        description, rows = json.loads(model.text.bpe), _piece_rows(model)
        if "ByteLevel" in json.dumps(description["pre_tokenizer"]):
            # Training put a space before each word. Metaspace, told to use a space as its mark, does the same.
            splitters.append({"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False})
        normalizers += filter(None, [description.get("normalizer")])
        splitters += filter(None, [description.get("pre_tokenizer")])
    steps = {
        "normalizer": {"type": "Sequence", "normalizers": normalizers} if normalizers else None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters} if splitters[1:] else splitters[0],
        **dict.fromkeys(("post_processor", "truncation", "padding")),
    }
    return {"version": "1.0", "added_tokens": [], "decoder": None} | description | steps, rows


def write(create: Callable[[str], IO[bytes]], model: Model) -> None:
    from safetensors.numpy import save

    kind = model.text.tokenizer.kind
    is_taken = {
        f"segment {kind.title()}": kind in segmenters.PACKAGES,
        "join phrases": model.text.phrases is not None,
        "stem": model.text.tokenizer.stem is not None,
    }
    if steps := [step for step in is_taken if is_taken[step]]:
        raise UserError(
            f"model2vec cannot {steps[0]}, so it would embed text differently from this model. "
            "Use `wv embed`, or another format."
        )
    tokenizer, rows = _tokenizer_and_rows(model)
    configuration = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": rows.shape[1],
        "embedding_dtype": rows.dtype.name,
        "normalize": False,
        "max_length": None,  # it would otherwise read only a text's first 512 tokens
    }
    create("model.safetensors").write(save({"embeddings": rows}))
    create("tokenizer.json").write(json.dumps(tokenizer, ensure_ascii=False).encode())
    create("config.json").write(json.dumps(configuration, indent=1).encode())


def files_in(folder: Location) -> list[Location]:
    """The tokenizer and the tensors, or nothing. sentence-transformers may keep them a level down."""
    for place in (folder, folder / "0_StaticEmbedding"):
        files = [place / "tokenizer.json", place / "model.safetensors"]
        if all(file.is_file() for file in files):
            return files
    return []


def _whole_words(tokenizer: Record) -> dict[str, int]:
    """Each word's id, without markers such as the unknown token."""
    splitter = tokenizer.get("model", {})
    kind, vocabulary = splitter.get("type"), splitter.get("vocab", {})
    continues_word = splitter.get("continuing_subword_prefix", "##")
    if kind != "WordLevel" and (kind != "WordPiece" or any(token.startswith(continues_word) for token in vocabulary)):
        raise Malformed(
            f"is a model of sub-word pieces ({kind}), and only whole words are read. Encode your own word list with "
            "model2vec, and save a table of each word and its numbers as CSV or Parquet."
        )
    added = tokenizer.get("added_tokens", [])
    markers = {splitter.get("unk_token"), *(token["content"] for token in added if token.get("special"))}
    ids = vocabulary | {token["content"]: token["id"] for token in added}
    return {word: ids[word] for word in sorted(ids, key=ids.get) if word not in markers}


def read(files: list[Location]) -> Found:
    """A word's vector is the one that model2vec averages: its mapped row times its weight."""
    from safetensors import SafetensorError
    from safetensors.numpy import load

    words = _whole_words(json.loads(files[0].read_bytes()))
    ids = np.fromiter(words.values(), np.int64)
    try:
        tensors = load(files[1].read_bytes())
        table = tensors["embedding.weight" if "embedding.weight" in tensors else "embeddings"]
        matrix = table[tensors["mapping"][ids] if "mapping" in tensors else ids].astype(np.float32, copy=False)
        if "weights" in tensors:
            matrix *= tensors["weights"][ids, None]
    except (SafetensorError, LookupError) as error:
        raise Malformed(
            f"has no dense row for each word in {files[1].name} ({error}). Save it again with model2vec."
        ) from None
    return Found("model2vec", [word.encode() for word in words], matrix)
