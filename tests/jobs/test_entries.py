"""Each job's script under a real spark-submit, as `wv submit` hands them out."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
from nights import Team

BIN = Path(sys.executable).parent


def test_each_job_does_its_own_step_beside_the_teams_own_packages(wv, tmp_path, monkeypatch):
    team = Team(tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("run.toml").write_text('corpus.input = "data"\nmodels = { sgns.dim = 8, glove.dim = 8 }\n')
    assert wv("submit", "run.toml").status == 0
    environment = os.environ | team.own_packages() | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

    def submit(job, *arguments):
        command = [BIN / "spark-submit", f"wv-submit/{job}.py", *arguments, "--result", f"{job}.json"]
        done = subprocess.run(
            command, env=environment | {"SPARK_LOCAL_IP": "127.0.0.1"}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(Path(f"{job}.json").read_text())

    def built_by(job):
        return [stage["name"] for stage in submit(job, "run.toml")["stages"] if not stage["reused"]]

    team.run(out="earlier")
    with ThreadPoolExecutor(2) as pool:
        embedded = pool.submit(submit, "embed_documents", "earlier/models/sgns", "data", "--to", "e", "--column", "v")
        near = pool.submit(submit, "find_neighbors", "earlier/models/sgns", "--to", "n", "-k", "2", "--top", "50")
        following = pool.submit(submit, "predict_items", "earlier/models/sgns", "data", "--to", "p", "-k", "3")
        assert built_by("tokenize_text") == ["tokenize"]
        assert built_by("build_vocabulary") == ["vocab", "sampling"]
        assert built_by("count_cooccurrences") == ["cooccurrence"]
        assert built_by("train_model") == ["train:sgns", "train:glove", "publish:sgns", "publish:glove"]
    assert (team.latest("glove"), embedded.result()["rows"], near.result()["rows"]) == ("v0001", 600, 100)
    assert pq.read_table("e")["v_tokens"].to_pylist() == [10] * 600
    assert following.result()["rows"] == 600 and len(pq.read_table("p")["next"][0]) == 3
