"""Run the flow and print some neighbours: demo.py OUT [INPUT].

Without INPUT, the text is English that is already here: the docstrings of the installed libraries.
"""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import wvcore

DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)
PROSE = re.compile(r"(?:[A-Za-z']+[,.]? ){5}")
LIBRARIES = ["numpy", "scipy", "pandas", "pyspark", "sqlalchemy", "prefect", "numba", "pyarrow", "pydantic", "fastapi"]
WORDS = ["file", "error", "integer", "matrix", "three", "remove"]


def write_docstrings(target: Path) -> None:
    """Each distinct paragraph of prose becomes a line."""
    packages = Path(sysconfig.get_path("purelib"))
    paragraphs = {}
    for source in sorted(file for library in LIBRARIES for file in (packages / library).rglob("*.py")):
        for docstring in DOCSTRING.findall(source.read_text(encoding="utf-8", errors="ignore")):
            for paragraph in re.split(r"\n\s*\n", docstring):
                if ">>>" not in paragraph and PROSE.search(paragraph):
                    paragraphs[" ".join(paragraph.split())] = None
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text("\n".join(paragraphs) + "\n", encoding="utf-8")


def main(out: str, text: str | None = None) -> int:
    own_text = text is not None
    if text is None:
        text = f"{out}-docstrings.txt"
        if not Path(text).exists():
            write_docstrings(Path(text))
    wv = Path(sys.executable).with_name("wv")
    if status := subprocess.run([wv, "run", f"--input={text}", f"--out={out}"]).returncode:
        return status

    vectors = wvcore.load(f"{out}/models/sgns")
    # The most frequent words of any text are dull, so take some from further down.
    spread = vectors.words[len(vectors) // 100 :: max(1, len(vectors) // 100)][:6]
    for word in spread if own_text else WORDS:
        print(f"{word:>14}: {', '.join(other for other, _ in vectors.neighbors(word, k=6))}")
    print(f"\nAsk for more with: {wv} neighbors {out}/models/sgns WORD")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
