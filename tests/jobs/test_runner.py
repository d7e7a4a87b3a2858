"""Both runners against one contract, and what only Spark's has to do. Tasks are nested, so Spark sends them whole."""

import os
import subprocess
import sys
import time

import pytest

from jobs.spark.preflight import judge_survey, survey_task
from jobs.spark.session import public_options, spark_options
from wvcore.core import LocalRunner, UserError, WvError
from wvcore.run import executor
from wvcore.run.settings import SparkSettings


@pytest.fixture(params=["local", "spark"])
def runner(request):
    return LocalRunner(2) if request.param == "local" else request.getfixturevalue("spark")


def test_results_come_in_order(runner):
    assert runner.map("none", abs, []) == []
    assert runner.map("some", abs, [-3, 1, -2]) == [3, 1, 2]
    merged = runner.shuffle("deal", lambda n: [(n % 2 * 2, n)], range(5), lambda at, blocks: (at, sorted(blocks)), 3)
    assert merged == [(0, [0, 2, 4]), (1, []), (2, [1, 3])]


def test_a_user_error_keeps_its_message_and_is_not_retried(runner, tmp_path):
    def task(_):
        with open(tmp_path / "attempts", "a") as attempts:
            attempts.write("x")
        raise UserError("Line 3 is bad.")

    with pytest.raises(UserError, match=r"^Line 3 is bad\.$"):
        runner.map("bad", task, [0])
    assert (tmp_path / "attempts").read_text() == "x"


def test_nothing_is_merged_from_a_part_of_the_blocks(runner, tmp_path):
    def split(item):
        yield 0, item
        if item:
            raise UserError("Bad item.")

    with pytest.raises(UserError, match="Bad item"):
        runner.shuffle("bad", split, [0, 1], lambda _, blocks: (tmp_path / "out").write_text(str(list(blocks))), 2)
    assert not (tmp_path / "out").exists()


def test_a_failure_reaches_every_partition_without_the_accumulator():
    class Deaf:
        def add(self, report):
            pass

    def work(index, items):
        raise UserError("Bad item.")

    pairs = list(executor.run_task(work, executor.Requirements(), Deaf(), 2, 0, iter(())))
    assert [home for home, _ in pairs] == [0, 1]
    with pytest.raises(UserError, match="Bad item"):
        list(executor.merge_all(lambda _, blocks: list(blocks), 1, iter(pairs[1:])))


def test_a_block_without_a_partition_is_not_lost_silently(runner):
    with pytest.raises((IndexError, WvError), match="outside 0 to 1"):
        runner.shuffle("astray", lambda n: [(2, n)], [1], lambda _, blocks: list(blocks), 2)


def test_a_task_that_dies_halfway_is_counted_once(spark, tmp_path):
    def split(item):
        yield from [(0, item)] * 100
        if item == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)

    assert spark.shuffle("count", split, [1, 10], lambda _, blocks: sum(blocks), 1) == [1100]
    assert (tmp_path / "died").exists()


def test_a_user_error_cancels_the_tasks_still_waiting(spark, tmp_path):
    def task(item):
        if not item:
            raise UserError("Bad item.")
        time.sleep(1)
        (tmp_path / str(item)).touch()

    with pytest.raises(UserError):
        spark.map("stop", task, range(30))
    assert spark.map("after", abs, [-1]) == [1]
    assert len(list(tmp_path.iterdir())) < 29


def test_any_other_fault_is_reported_in_a_line(spark):
    def task(_):
        raise OSError(28, "No space left on device", "https://user:canary@host/file")

    with pytest.raises(WvError, match=r"full failed: OSError.*No space left on device: 'https://host/file'\n"):
        spark.map("full", task, [0])


def test_flags_win_over_the_run_file_and_secrets_stay_off_the_command_line():
    conf = {"spark": {"executor": {"memory": "3g", "cores": 2}}, "spark.executorEnv.AWS_SECRET_ACCESS_KEY": "canary"}
    conf["spark.jars"] = "https://me:canary@host/x.jar"
    options = spark_options(SparkSettings(master="yarn", conf=conf), 4, {"spark.executor.memory": "5g"})
    assert (options["spark.executor.memory"], options["spark.executor.cores"]) == ("5g", "2")
    assert "spark.driver.bindAddress" not in options
    assert "canary" in str(options) and "canary" not in str(public_options(options))
    local = spark_options(SparkSettings(), 4)
    assert (local["spark.master"], local["spark.driver.bindAddress"]) == ("local[4,3]", "127.0.0.1")


def test_another_series_of_a_library_is_refused():
    report = survey_task([])(None)
    judge_survey(report)
    report["libraries"]["pyarrow"] = "12.0.1"
    with pytest.raises(UserError, match=r"has pyarrow 12\.0\.1, and the driver"):
        judge_survey(report)


RESTARTING = """
from pyspark import SparkContext
from jobs.spark.spark_runner import SparkRunner

with SparkRunner(threads=1) as runner:
    runner.sc
    first = SparkContext._gateway.proc
    first.kill()
    first.wait()
    runner.stop()
    print(runner.map("again", abs, [-7]))
    second = SparkContext._gateway.proc
second.wait(120)
"""


def test_spark_starts_again_after_its_jvm_died_and_ends_with_the_runner():
    done = subprocess.run([sys.executable, "-c", RESTARTING], capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout) == (0, "[7]\n"), done.stderr
