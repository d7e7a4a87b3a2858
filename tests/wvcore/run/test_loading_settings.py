import pytest

from wvcore.core import UserError
from wvcore.run.run_file import load_settings

RUN_FILE = 'out = "from-file"\nseed = 7\n[corpus]\ninput = "a"\n[models.small]\nkind = "cbow"\ndim = 10\n'


@pytest.mark.parametrize("saved", [RUN_FILE.encode(), RUN_FILE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_flags_override_the_file(saved, tmp_path):
    (tmp_path / "run.toml").write_bytes(saved)
    overrides = ["models.small.dim=20", "tokenizer.kind=whitespace", "models.sgns.sample=1e-5"]
    settings = load_settings(str(tmp_path / "run.toml"), ["b", "c"], "from-flag", ["sgns"], overrides)
    assert (settings.out, settings.seed, settings.corpus.input) == ("from-flag", 7, ["b", "c"])
    assert {name: (m.kind, m.dim) for name, m in settings.models.items()} == {
        "small": ("cbow", 20),
        "sgns": ("sgns", 100),
    }
    assert (settings.tokenizer.kind, settings.models["sgns"].sample) == ("whitespace", 1e-5)


def test_skip_gram_is_the_default_only_when_no_model_is_named():
    assert list(load_settings().models) == ["sgns"]
    assert list(load_settings(models=["cbow", "cbow"]).models) == ["cbow"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("models.sgns.dimm=3", "models.sgns.dimm is not a setting. Did you mean dim?"),
        ("vocab.mincount=3", "Did you mean min_count?"),
        ("models.sgns.dim=0", "models.sgns.dim is 0, but should be greater than or equal to 1."),
        ("models.sgns.dim=true", "should be a valid integer"),
        ("models.sgns.learning_rate=nan", "finite"),
        ("models.fasttext.min_n=7", "min_n (7) is above max_n (6)"),
        ("models.sgns.replay=0.1", "replay needs init_from"),
        ("models.word2vec.dim=3", "The kinds are: sgns, cbow, fasttext, glove, svd, contrastive."),
        ("models.a/b.kind=sgns", "becomes a folder"),
        ("models.sgns=3", "should be a table"),
        ("vocab=3", "should be a table"),
        ("phrases.threshold=10", "NPMI threshold"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_explained(override, message):
    with pytest.raises(UserError) as caught:
        load_settings(overrides=[override])
    assert message in str(caught.value)


@pytest.mark.parametrize(("content", "message"), [(RUN_FILE.encode("utf-16"), "not UTF-8"), (b"some prose", "line 1")])
def test_an_unreadable_run_file_is_explained(content, message, tmp_path):
    (tmp_path / "run.toml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        load_settings(str(tmp_path / "run.toml"))


def test_a_run_file_after_the_input_is_not_trained_on():
    with pytest.raises(UserError, match="before --input"):
        load_settings(None, ["data", "run.toml"])


def test_a_quoted_key_keeps_its_dots_and_loses_its_quotes():
    assert load_settings(overrides=['spark.conf."spark.a.b"=1']).spark.conf == {"spark.a.b": 1}
