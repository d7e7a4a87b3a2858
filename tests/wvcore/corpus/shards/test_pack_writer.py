import tempfile
from collections import Counter
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prepared import ListedCorpus, complete, lines_of

from wvcore.core import Location, UserError
from wvcore.corpus.shards import Fragments, Pack, offsets_of, writer

rows = st.tuples(st.lists(st.integers(0, 3), max_size=9), st.booleans())


@given(st.lists(st.lists(rows, max_size=6), max_size=5))
def test_contexts_survive_empty_runs_long_runs_and_row_groups(batches):
    expected = [[]]
    with tempfile.TemporaryDirectory() as folder, patch.multiple(writer, GROUP_TOKENS=5, FRAGMENT_TOKENS=3):
        with writer.PackWriter(Location.of(folder)) as pack_writer:
            for batch in batches:
                ids = np.array([id_ for ids, _ in batch for id_ in ids], np.int32)
                offsets, flags = offsets_of([len(ids) for ids, _ in batch]), [continues for _, continues in batch]
                pack_writer.add(Fragments(ids, offsets, np.zeros(len(batch), np.int64), np.array(flags, bool)))
                for ids, continues in batch:
                    expected += [] if continues else [[]]
                    expected[-1] += ["abcd"[id_] for id_ in ids]
            pack_writer.end_shard(pa.array(list("abcd")))
            pack_writer.finish({})
        pack = Pack.open(Location.of(folder))
        assert lines_of([pack]) == [line for line in expected if line]
        for shard in pack.shards:
            assert max(shard.group_tokens) < 5 + 3
            counts = Counter(word for line in expected for word in line)
            assert shard.words()["count"].to_pylist() == [counts[word] for word in "abcd"]


def test_a_damaged_shard_is_named(tmp_path):
    shard = complete(ListedCorpus(tmp_path, [[[str(n) for n in range(3000)]]])).packs()[0].shards[0]
    (file,) = tmp_path.glob("tokens/*/runs/*.parquet")
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    with pytest.raises(UserError, match=r"part-00000\.parquet is missing or damaged"):
        shard.group(0)


def test_a_newer_format_is_refused(tmp_path):
    corpus = complete(ListedCorpus(tmp_path, [[["a", "b"]]]))
    (file,) = tmp_path.glob("corpus/*/_manifest.json")
    file.write_text(file.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(UserError, match=r"format version 2.*Upgrade wvcore"):
        corpus.done()
