import subprocess
import sys
import unicodedata

import pyarrow as pa
import pytest

from wvcore.core import UserError
from wvcore.text import segmenters
from wvcore.text.tokenizer import VERBATIM, Tokenizer


def tokens(text, **settings):
    return Tokenizer(**settings).tokenize([text])[0].as_py()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, World! (well-known)", "hello world well known"),
        ("हिन्दी भाषा। क्\u200dष", "हिन्दी भाषा क्\u200dष"),
        ("தமிழ் مُحَمَّد שָׁלוֹם צה״ל", unicodedata.normalize("NFC", "தமிழ் مُحَمَّد שָׁלוֹם צה״ל")),
        ("İstanbul'da I\u0307zmir Işık In", "istanbul'da izmir ışık in"),
        ("ΟΔΟΣ οδος ΟΔΟΣ.ΣΟΦΙΑ", "οδος οδος οδος σοφια"),
        ("می\u200cخواهم \u200cکتاب\u200c", "می\u200cخواهم کتاب"),
        ("co\xadoperate wo\ufeffrd \u200fmark", "cooperate word mark"),
        ("don't don’t don´t 'quoted' l'été dogs'", "don't don't don't quoted l'été dogs"),
        ("3.14 1,000,000 end.Next 5. 1,a", "3.14 1,000,000 end next 5 1 a"),
        ("cafe\u0301 café ﬁne Ｆｕｌｌ Straße", "café café fine full straße"),
        ("a\xa0b\u202fc\u3000d\u200be\u2028f", "a b c d e f"),
        ("Java™ 3½ 10² CO₂ 😀 ❤️", "java 3 1⁄2 10 2 co2"),
        ('<P class="x y">caf&eacute;</p>one<br />two &amp; don&#39;t', "café one two don't"),
        ("\x1b[1;32mgreen\x1b[0m <unk> a <b and c> d R&D;", "green unk a b and c d r d"),
        ('<style>p {color: red}</style>a<!-- no --><script src="x">b = 1</script> <ref name="c">d', "a d"),
        ("<script> opens, </script> closes", "opens closes"),
        ("item_000123 _italic_ col·lecció", "item_000123 italic col·lecció"),
        ("我爱北京abc。コーヒーを飲む", "我 爱 北 京 abc コーヒー を 飲 む"),
        ("한국어 문장 น้ำดี", "한국어 문장 " + unicodedata.normalize("NFKC", "น้ํ า ดี")),
    ],
)
def test_default_rules(text, expected):
    assert tokens(text) == expected.split(" ")


def test_whitespace_keeps_tokens_as_written():
    assert tokens("King, ﬁ\xa0e\u0301\t<b>\n", kind="whitespace", lowercase=False) == ["King,", "ﬁ", "e\u0301", "<b>"]


def test_markup_can_be_kept():
    assert tokens("<br>&amp;", keep_markup=True) == ["br", "amp"]


def test_turkish_setting_decides_the_plain_capital_i():
    assert tokens("IRAK IŞIK İki", turkish=True) == ["ırak", "ışık", "iki"]


def test_each_text_gets_its_own_list():
    texts = pa.array(["skipped", " a, B ", "", None, "!!", "é-x a"])[1:]
    assert Tokenizer().tokenize(texts).to_pylist() == [["a", "b"], [], [], [], ["é", "x", "a"]]
    assert Tokenizer().tokenize([]).to_pylist() == []


@pytest.mark.parametrize("word", ["King", "İSTANBUL", "ΟΔΟΣ", "Don’t", "Cafe\u0301", "Işık"])
def test_a_query_is_spelled_as_training_spelled_it(word):
    assert [Tokenizer().normalize(word)] == tokens(word) != [word]
    assert VERBATIM.normalize(word) == word


def test_chinese():
    pytest.importorskip("rjieba")
    assert tokens("我来到北京清华大学。Hello 3.14", kind="chinese") == [
        "我",
        "来到",
        "北京",
        "清华大学",
        "hello",
        "3.14",
    ]


def test_japanese():
    pytest.importorskip("fugashi")
    assert tokens("私は学校でｺｰﾋｰを飲む。OK", kind="japanese") == [
        "私",
        "は",
        "学校",
        "で",
        "コーヒー",
        "を",
        "飲む",
        "ok",
    ]


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(segmenters.PACKAGES, "chinese", ("not-installed-segmenter",))
    with pytest.raises(UserError, match=r"pip install 'wvcore\[chinese\]'"):
        segmenters.versions("chinese")


def test_tokenizing_needs_neither_numba_nor_pydantic():
    script = (
        "import sys; from wvcore.text.tokenizer import Tokenizer; Tokenizer().tokenize(['é']);"
        "assert not {'numba', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
