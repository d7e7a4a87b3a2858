import pytest

import wvcore
from wvcore.analysis.evaluation.sets import AnalogySet, SimilaritySet, read_sets

PAIRS = "old\tnew\t1.5\ncafé\tbar\t9\n#tag\t747\t-0.25\n"
SIMILARITY_FORMS = {
    "tabs": PAIRS,
    "spaces": PAIRS.replace("\t", "  "),
    "commas": "Word 1,Word 2,Human (mean)\n" + PAIRS.replace("\t", ","),
    "spreadsheet": "\ufeffMy pairs;;\r\n;;\r\na;b;score\r\n" + PAIRS.replace("\t", ";").replace(".", ","),
    "comments": "# a b 3\n\n" + PAIRS + "# the end\n",
    "bare CR": ("word 1\tword 2\tscore\n" + PAIRS).replace("\n", "\r"),
    "decomposed": PAIRS.replace("é", "e\u0301"),
    "quoted": '"old","new","1.5"\n"café", "bar", 9\n"#tag","747","-0.25"',
    "more columns": "word1 word2 POS SimLex999 conc\nold new A 1.5 2\ncafé bar N 9 3\n#tag 747 N -0.25 4\n",
    "score first": "Wert,Wort1,Wort2\n1.5,old,new\n9,café,bar\n-0.25,#tag,747\n",
    "a mean of something else": "word1\tword2\tsimilarity\tmean_rt\n" + PAIRS.replace("\n", "\t0.5\n"),
    "counts and spreads": "a,b,n_ratings,sd_rating,human\nold,new,6,1,1.5\ncafé,bar,7,2,9\n#tag,747,6,2,-0.25\n",
    "unnamed columns": "0,1,2\n" + PAIRS.replace("\t", ","),
    "quoted between spaces": '"old" "new" 1.5\n"café" "bar" 9\n"#tag" "747" -0.25\n',
    "row numbers": ",word1,word2,similarity\n0,old,new,1.5\n1,café,bar,9\n2,#tag,747,-0.25\n",
}


@pytest.fixture
def read(tmp_path):
    def labelled(text, saved_as="utf-8", **options):
        (tmp_path / "set.txt").write_bytes(text.encode(saved_as))
        return read_sets([str(tmp_path / "set.txt")], **options)["set"]

    return labelled


@pytest.mark.parametrize("form", SIMILARITY_FORMS)
def test_layouts_of_a_similarity_file(read, form):
    expected = SimilaritySet([("old", "new"), ("café", "bar"), ("#tag", "747")], [1.5, 9, -0.25])
    assert read(SIMILARITY_FORMS[form]) == expected


def test_a_quote_between_tabs_is_text(read):
    assert read('"x"y\tz\t1\na\tb\t2\n').pairs == [('"x"y', "z"), ("a", "b")]


def test_analogies_with_and_without_sections(read):
    assert read("a b c e\n: plural nouns\nA B C D\n") == AnalogySet(
        [tuple("abce"), tuple("ABCD")], ["", "plural nouns"]
    )
    assert read("word1,word2,word3,word4\nnew york,usa,rome,italy\n").questions == [
        ("new york", "usa", "rome", "italy")
    ]
    assert read("11 12 13 14\n").questions == [("11", "12", "13", "14")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("just some words in a line\n", "Rows are"),
        (PAIRS + "cat\tdog\n", "line 4"),
        (PAIRS + "cat\tdog\tn/a\n", "line 4"),
        ("cat\tdog\tn/a\n" + PAIRS, "line 1"),
        ("cat\tdog\t\n" + PAIRS, "line 1"),
        ("cat\tdog\tabout 7\n" + PAIRS, "line 1"),
        ("f g h\na b c e\ni j k l\n", "line 1"),
        (PAIRS + "cat\tdog\t1e999\n", "line 4"),
        ("a b 1 2.5\nc d 3 4.5\n", "names one column"),
        (": s\na b c e\nf g h\ni j k l\n", "line 3"),
    ],
)
def test_a_bad_row_is_named(read, text, cause):
    with pytest.raises(wvcore.UserError, match=cause):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(wvcore.UserError, match="encoding"):
        read(PAIRS, encoding)
    assert read(PAIRS, encoding, encoding=encoding) == read(PAIRS)


def test_the_published_sets(shared_data):
    sets = read_sets([str(shared_data / "eval" / language) for language in ("en", "de")])
    sizes = {name: len(one.pairs if isinstance(one, SimilaritySet) else one.questions) for name, one in sets.items()}
    expected = {"questions-words": 19544, "wordsim353": 353, "simlex999": 999, "simlex-german": 999, "syntactic": 10000}
    assert expected.items() <= sizes.items()


def test_a_word_may_start_with_a_colon(read):
    assert read(":)\t:D\t9\n:smile:\tjoy\t7\na\tb\t1\n").pairs == [(":)", ":D"), (":smile:", "joy"), ("a", "b")]
    assert read(":faces\n:) happy :( sad\n: three word title\nw x y z\n") == AnalogySet(
        [(":)", "happy", ":(", "sad"), tuple("wxyz")], ["faces", "three word title"]
    )


def test_subfolders_are_read(tmp_path):
    (tmp_path / "en").mkdir()
    for name in ("en/inner.tsv", "outer.tsv"):
        (tmp_path / name).write_text("a b 1\n")
    assert list(read_sets([str(tmp_path)])) == ["inner", "outer"]


RATED = [("old", "new", "1.5"), ("café", "bar", "9.25"), ("sun", "moon", "0.5")]
PUBLISHED_LAYOUTS = {
    "score first, with a separator": ("", "{score} {a} -- {b}"),
    "raters under a header": ("Word 1,Word 2,Human (mean),1,2,3\n", "{a},{b},{score},4,5,{row}"),
    "raters without a header": ("", "{a}\t{b}\t{score}\t4\t5\t6{more}"),
    "raters before their mean": ("w1,w2,score1,score2,mean\n", "{a},{b},1.5,2.5,{score}"),
    "a label first": ("", "i\t{a}\t{b}\t{score}"),
    "labels around the score": ("", "{a}\t{b}\tV\t{score}\tSIMILAR"),
    "row numbers without a header": ("", "{row} {a} {b} {score}"),
    "a pair's id first": ("", "7 {a} {b} {score}"),
    "unnamed pandas columns": (",0,1,2\n", "{row},{a},{b},{score}"),
    "an empty first column": (",word1,word2,score\n", ",{a},{b},{score}"),
    "a header split at its spaces": ("Word 1 Word 2 Score\n", "{a} {b} {score}"),
}


@pytest.mark.parametrize("layout", PUBLISHED_LAYOUTS)
def test_the_mean_rating_is_found(read, layout):
    header, line = PUBLISHED_LAYOUTS[layout]
    rows = (line.format(a=a, b=b, score=s, row=n, more="\t7" * n) for n, (a, b, s) in enumerate(RATED))
    assert read(header + "\n".join(rows)) == SimilaritySet([row[:2] for row in RATED], [1.5, 9.25, 0.5])


def test_an_analogy_table_is_not_scored_by_its_row_numbers(read):
    questions = [tuple("efgh"), tuple("ijkl")]
    assert read(",type,word1,word2,word3,target\n7,x,e,f,g,h\n3,y,i,j,k,l\n") == AnalogySet(questions, ["x", "y"])
    assert read("target,word3,word2,word1\nh,g,f,e\nl,k,j,i\n").questions == questions
    assert read("1 e f g h\n2 i j k l\n").questions == questions
    with pytest.raises(wvcore.UserError, match="column 1 numbers the rows"):
        read("2,e,f\n0,g,h\n1,i,j\n")
    with pytest.raises(wvcore.UserError, match="Add a header"):
        read("0,x,e,f,g,h\n1,x,i,j,k,l\n")


def test_pairs_of_one_relation_give_analogies(read):
    assert read("cat\tkitten\ndog\tpuppy/pup\n").questions == [
        ("cat", "kitten", "dog", "puppy", "pup"),
        ("dog", "puppy", "cat", "kitten"),
    ]
    with pytest.raises(wvcore.UserError, match="2 to 300 pairs"):
        read("cat dog\n" * 301)
