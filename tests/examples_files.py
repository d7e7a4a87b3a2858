"""The files that the manual's examples name, written to the working folder."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from logs import walks
from made_models import made

TOPICS = ["king queen man woman", "cat dog a raw sentence", "ice steam solid gas water fashion", "the of new york"]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def write_examples_files():
    random = np.random.default_rng(0)
    lines = [" ".join(random.choice(TOPICS[number % 4].split(), 8)) for number in range(2000)]
    for name in ("my-text/a.txt", "corpus/a.txt", "data/a.txt", "books/a.txt", "corpus.txt"):
        write(name, "\n".join(lines))
    for name in ("wordsim353.tsv", "eval/wordsim353.tsv"):
        write(name, "king\tqueen\t9\ncat\tdog\t8\nking\tice\t1\nwater\tdog\t2\n")
    write("questions-words.txt", ": royal\nman king woman queen\n")
    write("reviews.csv", "id,stars,body\n" + "".join(f"{n},{n % 4},{line}\n" for n, line in enumerate(lines)))
    pq.write_table(pa.table({"title": lines[:9], "body": lines[9:18]}), "reviews.parquet")
    events = [f"{n},{item},{at}\n" for n, line in enumerate(lines) for at, item in enumerate(line.split())]
    write("clicks/a.csv", "session_id,item_id,clicked_at\n" + "".join(events))
    post = {"title": lines[0], "body": lines[1], "lang": "en", "year": 1995, "created": "2200-01-01"}
    Path("posts").mkdir()
    with pa.CompressedOutputStream("posts/a.jsonl.gz", "gzip") as sink:
        sink.write(json.dumps(post).encode())
    vectors = made(" ".join(TOPICS).split(), dim=100)
    rows = [f"{word} {' '.join(map(str, vectors[word]))}\n" for word in vectors.words]
    for name in ("glove.6B.300d.txt", "1990s.txt", "2010s.txt", "vectors/2023.bin"):
        write(name, "".join(rows))
    vectors.save("out/models/items")


def write_guides_files():
    asked = "integer largest minimum maximum sum mean median socket file directory vibration of wings"
    lines = [" ".join(line) for line in np.random.default_rng(0).choice(asked.split(), (300, 10))]
    write("out/demo-docstrings.txt", "\n".join(lines))
    write(
        "articles.jsonl",
        "".join(json.dumps({"id": f"a{n}", "title": None, "body": one}) + "\n" for n, one in enumerate(lines)),
    )
    write("judged/corpus.jsonl", json.dumps({"_id": "d", "text": lines[0]}))
    write("judged/queries.jsonl", json.dumps({"_id": "q", "text": "wings"}))
    write("judged/qrels/test.tsv", "q\td\t1\n")
    histories = walks(300, aisles=range(100, 110))
    events = [(user, item, at) for user, history in enumerate(histories) for at, item in enumerate(history)]
    write(
        "events.csv", "user,item,time\n" + "".join(f"u{user},{item},2024-03-01 09:1{at}\n" for user, item, at in events)
    )
    write("ml-1m/ratings.dat", "".join(f"{user}::{item}::5::{at}\n" for user, item, at in events))
    write(
        "items.csv",
        "item,brand,category\n" + "".join(f"{item},b{item % 3},garden|c{item // 10}\n" for item in range(1000, 1100)),
    )
    write("histories.jsonl", "".join(json.dumps({"items": history}) + "\n" for history in histories))
