"""gensim's word2vec as a user would run it: gensim_run.py CORPUS OPTIONS_JSON. Prints the seconds of training alone."""

import json
import sys
import time

from gensim.models import Word2Vec

if __name__ == "__main__":
    corpus, model = sys.argv[1], Word2Vec(**json.loads(sys.argv[2]))
    # The corpus_file mode is its quickest, and the only one that does not cut long lines.
    model.build_vocab(corpus_file=corpus)
    started = time.perf_counter()
    model.train(corpus_file=corpus, epochs=model.epochs, total_words=model.corpus_total_words)
    print(time.perf_counter() - started)
    model.wv.save_word2vec_format("vectors.bin", binary=True)
