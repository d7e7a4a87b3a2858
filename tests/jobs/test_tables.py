import pytest

from jobs.tables import spool_frame, with_tables_spooled
from wvcore.core import LocalRunner, Location, UserError
from wvcore.corpus.input.settings import CorpusSettings
from wvcore.run.plan import corpus_stage
from wvcore.text.settings import TokenizerSettings


def counts(out, corpus):
    stage = corpus_stage(out, corpus, TokenizerSettings())
    stage.run(LocalRunner())
    words = stage.packs()[0].shards[0].words().to_pydict()
    return stage.key, dict(zip(words["word"], words["count"], strict=True))


def test_a_table_is_read_again_only_when_its_rows_change(tmp_path, spark):
    out, settings = Location.of(tmp_path), CorpusSettings(table="posts", text_field="a.b", where={"id": {"min": 1}})

    def read(word):
        frame = spark.session.range(0, 4, 1, 2).selectExpr("id", f"named_struct('b', '{word}') AS a", "'no' AS other")
        frame.createOrReplaceTempView("posts")
        return counts(out, with_tables_spooled(settings, out, lambda: spark.session))

    first = read("One")
    assert first[1] == {"one": 3}
    assert read("One") == first
    assert read("Two")[1] == {"two": 3}


def test_refusals(tmp_path, spark):
    out = Location.of(tmp_path)
    with pytest.raises(UserError, match="found are: 'id'"):
        spool_frame(spark.session.range(1), CorpusSettings(), out)
    with pytest.raises(UserError, match="Cannot open the table absent"):
        with_tables_spooled(CorpusSettings(table="absent"), out, lambda: spark.session)


def test_files_never_start_spark(tmp_path):
    settings = CorpusSettings(input="a.txt")
    assert with_tables_spooled(settings, Location.of(tmp_path), pytest.fail) == settings
