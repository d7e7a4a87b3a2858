import subprocess
import sys
from pathlib import Path


def test_a_seeded_sample_of_the_fault_script_passes():
    script = Path(__file__).parents[1] / "benchmarks/faults.py"
    sample = ["--kills", "4", "--on-spark", "0", "--full-disks", "1", "--models", "fasttext", "glove"]
    done = subprocess.run([sys.executable, script, *sample], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "'SIGKILL': 3" in done.stdout and "'SIGTERM': 1" in done.stdout and "'file size limits': 1" in done.stdout
