"""Time wvcore beside its peers, and write the tables and the plot of docs/performance.md.

    python -m benchmarks.table WORK --english TEXT --sets FILE... [peers' binaries] [--page docs/performance.md]

Every measurement is kept in WORK/results/TOOL, so a stopped run carries on. After a change to wvcore, delete
WORK/results/wvcore. Rows whose peer was not given are left out.
"""

import argparse
from pathlib import Path

from benchmarks.table import counting, defaults, files, kernels, page, queries, starting, training
from benchmarks.table.bench import Bench
from benchmarks.table.processes import Crashed
from pipelines.flows.orchestrator import prepare_environment
from wvcore.core.machine import usable_cpus

SPEEDS = {
    "training": training.alone,
    "settings": training.across_settings,
    "interfaces": training.across_interfaces,
    "starting": starting.rows,
    "counting": counting.rows,
    "queries": queries.rows,
    "files": files.rows,
}
SECTIONS = [*SPEEDS, "defaults", "kernels"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder with 25 GB free")
    parser.add_argument("--english", type=Path, required=True, help="raw text, a paragraph a line: a file or a folder")
    parser.add_argument("--german", type=Path, help="the same in another language")
    parser.add_argument("--sets", type=Path, nargs="+", required=True, help="English analogies, then similarity sets")
    parser.add_argument("--tasks", type=Path, help="for the defaults: a folder of English sets for each kind of task")
    parser.add_argument("--german-tasks", type=Path, help="the same for the other language")
    parser.add_argument("--fasttext", type=Path, help="the fastText tool")
    parser.add_argument("--ft-mod", type=Path, help="FT-Submit's ft-mod")
    parser.add_argument("--pword2vec", type=Path, help="Intel's pWord2Vec")
    parser.add_argument("--stanford", type=Path, help="the folder of GloVe's vocab_count, cooccur, shuffle and glove")
    parser.add_argument("--threads", type=int, default=usable_cpus())
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--page", type=Path, help="put the tables between this page's markers, and the plot beside it")
    options = parser.parse_args()
    for name, value in vars(options).items():
        paths = [path for path in (value if isinstance(value, list) else [value]) if isinstance(path, Path)]
        if missing := [path for path in paths if name != "work" and not path.exists()]:
            parser.error(f"{missing[0]} does not exist")
        if paths:
            setattr(options, name, [path.resolve() for path in paths] if isinstance(value, list) else value.resolve())
    if "defaults" in options.only and not options.tasks:
        parser.error("the defaults need --tasks")
    return options


def main() -> None:
    prepare_environment()
    bench = Bench(options := parse())
    tables, speeds = {}, [name for name in options.only if name in SPEEDS]
    if options.page and 0 < len(set(speeds)) < len(SPEEDS):
        raise SystemExit(f"--page needs all of the speed table or none: {', '.join(SPEEDS)}.")
    if speeds:
        tables["speed"] = page.speed([row for name in speeds for row in SPEEDS[name](bench)])
    if "defaults" in options.only:
        tables |= {"defaults": defaults.tables(bench), "steadiness": defaults.steadiness(bench)}
        page.plot(defaults.points(bench), (options.page.parent if options.page else options.work) / "performance.svg")
    if "kernels" in options.only:
        tables["kernels"] = kernels.table(bench)
    print(*tables.values(), sep="\n\n")
    if options.page:
        page.fill(options.page, tables)


if __name__ == "__main__":
    try:
        main()
    except Crashed as error:
        raise SystemExit(str(error)) from None
