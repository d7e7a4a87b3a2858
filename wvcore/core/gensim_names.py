"""What to write in place of gensim's names. They are pointed to, and never accepted."""

SETTINGS = {
    "vector_size": "dim",
    "size": "dim",
    "iter": "epochs",
    "alpha": "learning_rate",
    "negative": "negatives",
    "ns_exponent": "noise_power",
    "hs": 'loss = "hierarchical"',
    "sg": 'kind = "sgns" or "cbow"',
    "workers": "threads",
    "bucket": "buckets",
    "max_final_vocab": "max_size",
    "max_vocab_size": "max_size (counts are exact, so nothing is pruned while counting)",
    "trim_rule": "keep_words or drop_words",
    "callbacks": "on_epoch, in wvcore.train",
    "compute_loss": "vectors.losses, which is always filled in",
    "sentences": "the first argument of wvcore.train",
    "corpus_iterable": "the first argument of wvcore.train",
    "corpus_file": "a path, as the first argument of wvcore.train",
    "min_alpha": "nothing: the rate always falls to zero",
    "cbow_mean": "nothing: CBOW always takes the mean",
}
KEYWORDS = {"topn": "k", "restrict_vocab": "top"}
ATTRIBUTES = {
    "wv": "the vectors themselves, as in vectors['king']",
    "most_similar": "neighbors(word, k) or neighbors(positive=[...], negative=[...])",
    "most_similar_cosmul": 'analogy(a, b, c, method="mul")',
    "most_similar_to_given": "neighbors(word, 1, among=[...])",
    "similar_by_word": "neighbors(word)",
    "similar_by_key": "neighbors(word)",
    "similar_by_vector": "neighbors(vector)",
    "doesnt_match": "odd_one_out(words)",
    "distance": "1 - similarity(a, b)",
    "n_similarity": "similarity(*embed([first_words, second_words]))",
    "get_vector": "vectors[word]",
    "get_mean_vector": 'embed([tokens], "mean")',
    "get_vecattr": "counts",
    "predict_output_word": "predict(words)",
    "index_to_key": "words",
    "index2word": "words",
    "key_to_index": "`word in vectors`, or {word: row for row, word in enumerate(vectors.words)}",
    "vocab": "words and counts",
    "has_index_for": "`word in vectors`",
    "vectors": "matrix",
    "syn1neg": "context_matrix",
    "vector_size": "dim",
    "add_vectors": "Vectors.from_arrays(words, matrix)",
    "save_word2vec_format": 'export(path, "word2vec-text") or "word2vec-binary"',
    "evaluate_word_pairs": "wvcore.evaluate(vectors, files)",
    "evaluate_word_analogies": "wvcore.evaluate(vectors, files)",
    "get_latest_training_loss": "losses",
    "build_vocab": "wvcore.train(texts, init_from=vectors)",
    "train": "wvcore.train(texts, init_from=vectors)",
}
CLASSES = {
    "Word2Vec": 'wvcore.train(texts, kind="sgns") or kind="cbow"',
    "FastText": 'wvcore.train(texts, kind="fasttext")',
    "Doc2Vec": 'wvcore.train(texts, kind="contrastive").embed(texts)',
    "KeyedVectors": "wvcore.load(file) or wvcore.Vectors.from_arrays(words, matrix)",
    "Phrases": "wvcore.train(texts, phrases={})",
}


def pointer(name: str, ours: dict[str, str]) -> str:
    """A sentence to end a message with, or nothing."""
    return f" That is gensim's name; use {ours[name]}." if name in ours else ""
