"""`wv submit`."""

from pathlib import Path

from pipelines.cli.wv_run import RunFlags
from pipelines.console import print_json


def submit(
    file: str | None = None,
    /,
    *,
    flags: RunFlags | None = None,
    to: Path = Path("wv-submit"),
    pack: bool = False,
    until: str | None = None,
    run: bool = False,
) -> int:
    """Package a run for spark-submit, and print or run the command.

    Args:
        file: A TOML run file. Flags override it.
        to: The folder for the package, the entry script and the run file.
        pack: Send the installed libraries too, for executors that have only Python.
        until: Stop after this stage, such as vocab, cooccurrence or train:sgns.
        run: Run the command instead of printing it, and print its result as JSON.
    """
    from jobs.spark.launching import prepare

    submission = prepare((flags or RunFlags()).settings(file), to, pack, until)
    if not run:
        print(submission)
        return 0
    status, result = submission.run()
    if result is not None:
        print_json(result)
    return status
