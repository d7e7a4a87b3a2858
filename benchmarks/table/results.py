"""Measurements, each kept in a folder of its own, so that a stopped table carries on where it was."""

import json
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path


class Results:
    def __init__(self, folder: Path, inputs: dict) -> None:
        """`inputs` is what all of them have in common."""
        self._folder, record = folder, folder / "inputs.json"
        if record.exists() and json.loads(record.read_text()) != inputs:
            sys.exit(f"{folder} was measured with {record.read_text()}. Name another folder to work in.")
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(inputs))

    def measure(self, tool: str, subject: dict, work: Callable[[Path], dict]) -> dict:
        """What `work` gives, run in an empty folder unless this tool has been measured on this subject."""
        name = ",".join(f"{key}={value}" for key, value in sorted(subject.items()))
        folder = self._folder / tool / re.sub(r"[^\w=,.-]", "_", name)
        record = folder / "result.json"
        if not record.exists():
            print(f"{tool}: {name}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            record.write_text(json.dumps(work(folder)))
        return json.loads(record.read_text()) | {"folder": folder}
