"""`wvcore.run_pipeline`: what `wv run --in-process` does."""

import os
from collections.abc import Mapping
from typing import Any

from wvcore.core import LocalRunner, Record
from wvcore.core.progress import showing_bars
from wvcore.core.section import plain
from wvcore.run.execution import Run
from wvcore.run.run_file import read_run_file, run_settings


def run_pipeline(settings: str | os.PathLike[str] | Mapping[str, Any], *, progress: bool | None = None) -> Record:
    """Do a whole run in this process: train, score, publish and promote, redoing only what has changed.

    Args:
        settings: The path of a run file, or a dictionary with the same content.
        progress: Show progress bars. The default is to do so in a terminal or a notebook.

    Returns:
        What `wv run --json` prints. Check each model's `promoted` under "models", and "failed".
    """
    checked = run_settings(plain(settings) if isinstance(settings, Mapping) else read_run_file(os.fspath(settings)))
    with showing_bars(progress):
        return Run(checked, LocalRunner(checked.threads)).complete().to_record()
