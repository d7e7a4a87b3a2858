"""Building a corpus in process, and reading its shards back as words."""

import tempfile
from collections import Counter

from wvcore.core import LocalRunner, Location, in_order
from wvcore.corpus.input.settings import CorpusSettings
from wvcore.run.plan import corpus_stage
from wvcore.text.settings import TokenizerSettings


class Built:
    def __init__(self, stage, runner=None):
        for one in in_order([stage]):
            one.run(runner or LocalRunner())
        self.stage, self.summary = stage, stage.manifest()["summary"]
        self.packs, self.contexts = stage.packs(), []
        for pack in self.packs:
            for shard in pack.shards:
                words = shard.words()["word"].to_pylist()
                for runs in shard.groups():
                    for run, continues in enumerate(runs.continues):
                        if not continues:
                            self.contexts.append([])
                        self.contexts[-1] += [words[id] for id in runs.ids[runs.offsets[run] : runs.offsets[run + 1]]]

    @property
    def lines(self):
        return [" ".join(context) for context in self.contexts]

    @property
    def counts(self):
        return Counter(word for context in self.contexts for word in context)


def build(input=(), out=None, tokenizer=None, runner=None, **corpus):
    names = [str(name) for name in (input if isinstance(input, list | tuple) else [input])]
    settings = CorpusSettings(input=names, **corpus), TokenizerSettings(**tokenizer or {})
    with tempfile.TemporaryDirectory() as scratch:
        return Built(corpus_stage(Location.of(out or scratch), *settings), runner)


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
