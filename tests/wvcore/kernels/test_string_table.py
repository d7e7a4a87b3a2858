import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from wvcore.kernels.strings import StringTable

# Few letters and a shared opening, so that strings agree in their first eight bytes and in their length.
strings = st.builds(str.__add__, st.sampled_from(["", "abcdefg", "abcdefgh" * 2]), st.text("a\0é", max_size=4))


@given(st.lists(st.lists(strings, max_size=40), max_size=4), st.lists(strings))
def test_behaves_like_a_dictionary(batches, wanted):
    table, expected = StringTable(2), {}
    for batch in batches:
        ids = table.add(pa.array(["skipped", *batch])[1:])
        assert ids.tolist() == [expected.setdefault(string, len(expected)) for string in batch]
    assert table.strings().to_pylist() == list(expected)
    assert table.find(pa.array(wanted, pa.string())).tolist() == [expected.get(string, -1) for string in wanted]
