"""A whole `wv run`, start-up included: its time, and the peak memory of the process that trains.

python benchmarks/whole_run.py --input PATH --out NEW_FOLDER [any other flags of wv run]
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def main() -> None:
    started, peak = time.perf_counter(), 0
    command = [Path(sys.executable).with_name("wv"), "run", *sys.argv[1:], "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            # Linux's high-water mark for this process alone; rusage would fold in the JVM's.
            with suppress(OSError, IndexError):
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
            time.sleep(0.05)
        printed = process.stdout.read()
    if process.returncode:
        raise SystemExit(process.returncode)
    result = json.loads(printed)
    print(f"{time.perf_counter() - started:.1f} s in all, peak {peak / 1e6:.0f} MB")
    print(", ".join(f"{stage['name']} {stage['seconds']:.1f} s" for stage in result["stages"]))
    for name, model in result["models"].items():
        manifest = json.loads((Path(model["path"]) / "manifest.json").read_text())
        size = sum(file["bytes"] for file in manifest["files"].values()) / 1e6
        scores = ", ".join(
            f"{key} {one['score']:.3f} ({one['coverage']:.0%})" for key, one in manifest["scores"].items()
        )
        print(f"{name}: {manifest['words']:,} words, {size:.0f} MB stored. {scores}")


if __name__ == "__main__":
    main()
