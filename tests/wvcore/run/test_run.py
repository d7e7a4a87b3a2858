import errno
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nights import Team, manifest, reused, topic_text

from wvcore.artifacts.verification import verify
from wvcore.core import Location, UserError, WvError
from wvcore.core.errors import DivergedError, LastingError, explaining_full_disk, may_pass


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def redone(summary):
    return [name for name, was_reused in reused(summary).items() if not was_reused]


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({"threads": 2, "checkpoint_seconds": 5, "gates": {"max_token_drop": 0.1}}, []),
        ({"alignment": {"enabled": False}}, ["publish:sgns"]),
        ({"sgns": {"window": 3}}, ["train:sgns", "publish:sgns"]),
        ({"sgns": {"noise_power": 0.75}}, ["sampling", "train:sgns", "publish:sgns"]),
        ({"vocab": {"min_count": 2}}, ["vocab", "sampling", "train:sgns", "publish:sgns"]),
        ({"tokenizer": {"lowercase": False}}, ["tokenize", "vocab", "sampling", "train:sgns", "publish:sgns"]),
    ],
)
def test_a_changed_setting_redoes_only_what_depends_on_it(team, change, stages):
    team.run()
    assert redone(team.run(**change)) == stages


def test_added_changed_and_deleted_files_give_the_counts_of_a_fresh_run(team):
    def vocabulary(summary):
        return pq.read_table(next(stage.path for stage in summary.stages if stage.name == "vocab"))

    team.run()
    team.add("b.txt", topic_text(1, prefix="b"))
    team.run()
    team.add("c.txt", topic_text(2, prefix="c"))
    team.run()
    (team.data / "b.txt").unlink()
    team.add("c.txt", topic_text(3, prefix="d"))
    summary = team.run()
    corpus = manifest(team.version(4))["corpus"]
    assert (corpus["packs"], corpus["packs_reused"]) == (2, 1)
    assert vocabulary(summary).equals(vocabulary(team.run(out=str(team.folder / "fresh"))))


def test_runs_at_once_share_equal_work_and_never_a_version_number(team):
    tables = [{}, {}, {"seed": 2}, {"exports": {"format": "glove"}}]
    runs = [team.plan(**table) for table in tables]
    with ThreadPoolExecutor(len(runs)) as pool:
        summaries = list(pool.map(lambda run: run.complete(), runs))
    made = [summary.outcomes["sgns"].version.name for summary in summaries]
    assert made[0] == made[1]
    assert sorted(made[1:]) == team.versions() == ["v0001", "v0002", "v0003"]
    assert sum("train:sgns" in redone(summary) for summary in summaries) == 2
    assert not any(faults for _, faults in verify(Location.of(team.out)))
    assert not list((team.out / "training").iterdir())


def raised_from(cause, error):
    error.__context__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "passing"),
    [
        (ConnectionResetError(), True),
        (WvError("The Spark job tokenize failed: executor lost"), True),
        (type("EndpointConnectionError", (Exception,), {})(), True),
        (raised_from(TimeoutError(), UserError("Cannot list the input")), True),
        (UserError("bad input"), False),
        (DivergedError(), False),
        (PermissionError(), False),
        (LastingError(), False),
        (KeyError("bug"), False),
    ],
)
def test_which_faults_may_pass(error, passing):
    assert may_pass(error) == passing


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        WvError("The Spark job tokenize failed: OSError: [Errno 28] No space left on device"),
        raised_from(OSError(errno.EDQUOT, "Disk quota exceeded"), ValueError("write to closed file")),
    ],
)
def test_a_full_disk_is_named_however_it_arrives(error):
    with pytest.raises(LastingError, match=r"disk is full.*/out.*wv prune"), explaining_full_disk(Location("/out")):
        raise error


def test_a_glob_reads_nothing_that_runs_wrote_but_does_read_a_folder_of_the_same_name(team):
    (team.folder / "training").mkdir()
    pq.write_table(pa.table({"text": topic_text(0).splitlines()}), team.folder / "training/a.parquet")
    table = {"out": str(team.folder), "corpus": {"input": f"{team.folder}/**/*.parquet", "deduplicate": "lines"}}
    table |= {"phrases": {}, "bpe": {"vocab_size": 60}, "models": {"sgns": {"dim": 8}, "svd": {"dim": 8}}}
    assert team.run(**table).exit_status == 0
    assert {"phrases", "cooccurrence", "sampling"} <= {file.parts[-3] for file in team.folder.rglob("*.parquet")}
    assert all(reused(team.run(**table)).values())
