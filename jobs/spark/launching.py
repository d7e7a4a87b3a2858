"""From settings to a spark-submit command, and the folder of files that it names."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from jobs.spark.session import launch_environment, public_options, spark_options, temporary_files_in
from jobs.spark.shipping import libraries, write_libraries, write_package
from wvcore.core import Location, Record, Stage, UserError, WvError
from wvcore.core.scratch import scratch_folder
from wvcore.run.executor import package_files
from wvcore.run.settings import RunSettings

_LIBRARIES = "wvcore-libraries"
_JOBS = (
    "tokenize_text",
    "build_vocabulary",
    "count_cooccurrences",
    "train_model",
    "embed_documents",
    "find_neighbors",
    "predict_items",
)
# Given as flags, these are translated for each cluster manager.
_FLAGS = {
    "spark.master": "--master",
    "spark.submit.deployMode": "--deploy-mode",
    "spark.submit.pyFiles": "--py-files",
    "spark.archives": "--archives",
    "spark.files": "--files",
}


@dataclass(frozen=True)
class Submission:
    environment: dict[str, str]
    command: list[str]
    remote_driver: bool

    def __str__(self) -> str:
        """For a POSIX shell."""
        variables = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        return " ".join([*variables, shlex.join(self.command)])

    def run(self) -> tuple[int, Record | None]:
        """The exit status, and the result if the driver ran here. Spark's output all goes to standard error."""
        with scratch_folder("driver") as scratch:
            file, parent = scratch / "result.json", ["--exit-with", str(os.getpid())]
            file.touch()
            command = self.command if self.remote_driver else [*self.command, "--result", str(file), *parent]
            environment = os.environ | self.environment | temporary_files_in(scratch)
            with subprocess.Popen(command, env=environment, stdout=sys.__stderr__, stdin=subprocess.DEVNULL) as process:
                try:
                    status = process.wait()
                finally:
                    process.terminate()
            result = json.loads(file.read_text() or "null")
        if result and "error" in result:
            raise (UserError if status == UserError.exit_status else WvError)(result["error"])
        return status, result


def _spark_submit() -> str:
    """That of SPARK_HOME, or else the one that came with pyspark."""
    from pyspark.find_spark_home import _find_spark_home

    if (program := shutil.which("spark-submit", path=os.path.join(_find_spark_home(), "bin"))) is None:
        raise UserError(f"SPARK_HOME is {_find_spark_home()}, which holds no bin/spark-submit. Mend or unset it.")
    return program


def _write_run_file(file: Path, settings: RunSettings) -> None:
    """It may hold credentials, so only its owner can read it."""
    file.unlink(missing_ok=True)
    file.touch(0o600)
    table = settings.model_dump(exclude_unset=True, exclude_none=True, by_alias=True)
    file.write_text(tomli_w.dumps(table), encoding="utf-8")


def _require_stores(settings: RunSettings) -> None:
    """A driver in cluster mode runs in a folder of its own, which is deleted when it ends."""
    tables = [*settings.corpus.all_sources(), *(getattr(model, "features", None) for model in settings.models.values())]
    for name in [settings.out, *(name for table in tables if table for name in table.input)]:
        if Location.of(name).is_local and not os.path.isabs(name.removeprefix("file://")):
            raise UserError(
                f"{name} is a relative path, and in cluster mode the driver runs elsewhere. "
                "Use a store such as s3://, or the full path of a folder that every machine mounts."
            )


def prepare(settings: RunSettings, folder: Path, pack: bool = False, until: str | None = None) -> Submission:
    """Write the run file, the jobs' scripts, the package and, with `pack`, the libraries to `folder`."""
    options = public_options(spark_options(settings.spark, settings.threads))
    remote_driver = options.get("spark.submit.deployMode") == "cluster"
    if remote_driver:
        _require_stores(settings)
    folder = folder.absolute()
    if any(mark in str(folder) for mark in ",#"):
        raise UserError(f"Spark takes , and # in a path as separators. Choose another folder than {folder}.")
    folder.mkdir(parents=True, exist_ok=True)
    run_file, script = folder / "wvcore-run.toml", folder / "wvcore-submit.py"
    _write_run_file(run_file, settings)
    jobs = package_files("jobs")
    for name in _JOBS:
        (folder / f"{name}.py").write_bytes(jobs[f"jobs/{name}.py"])
    script.write_bytes(jobs["jobs/train_model.py"])

    def add(key: str, value: str, separator: str = ",") -> None:
        options[key] = separator.join(filter(None, [value, options.get(key)]))

    if settings.spark.ship_package:
        add("spark.submit.pyFiles", write_package(folder / "wvcore.zip", ("wvcore", "jobs")).as_uri())
    if pack:
        add("spark.archives", f"{write_libraries(folder / f'{_LIBRARIES}.tar.gz', libraries()).as_uri()}#{_LIBRARIES}")
        add("spark.executorEnv.PYTHONPATH", _LIBRARIES, os.pathsep)
        options.setdefault("spark.pyspark.python", f"python3.{sys.version_info.minor}")
    if remote_driver:
        add("spark.files", run_file.as_uri())
        for driver in ("spark.yarn.appMasterEnv", "spark.kubernetes.driverEnv") if pack else ():
            add(f"{driver}.PYTHONPATH", _LIBRARIES, os.pathsep)
        environment = {"JAVA_HOME": launch_environment(options, folder)["JAVA_HOME"]}
    else:
        options.setdefault("spark.pyspark.driver.python", sys.executable)
        environment = launch_environment(options, folder)
    flags = [part for key, flag in _FLAGS.items() if key in options for part in (flag, options.pop(key))]
    flags += [part for key, value in options.items() for part in ("--conf", f"{key}={value}")]
    command = [_spark_submit(), *flags, str(script), run_file.name if remote_driver else str(run_file)]
    return Submission(environment, [*command, "--until", until] if until else command, remote_driver)


def submit_stage(settings: RunSettings, stage: Stage) -> None:
    """Make one stage in a Spark application of its own. The stage's manifest, not the exit status, shows success."""
    with scratch_folder("submit") as folder:
        status, _ = prepare(settings, folder, until=stage.name).run()
    if not stage.done():
        raise WvError(
            f"spark-submit ended with status {status}, and {stage.name} is not in {stage.location}. See its log above. "
            "If that shows no fault, the input changed meanwhile or the driver sees other files: run again."
        )
