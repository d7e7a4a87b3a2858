"""The `wv` command: finds the subcommand, and turns a known failure into a message and an exit status."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from wvcore.core import WvError, __version__

# (name, MODULE:function in wv_MODULE.py, summary). A command's module is imported only when it runs.
COMMANDS = [
    ("run", "run:run", "Tokenize, count and train, redoing only what has changed."),
    ("check", "check:check", "Show what a run would read, and estimate its size."),
    ("schedule", "schedule:schedule", "Run a run file on a cron schedule."),
    ("submit", "submit:submit", "Package a run for spark-submit, and print or run the command."),
    ("neighbors", "queries:neighbors", "List the words nearest to given words."),
    ("analogy", "queries:analogy", "A is to B as C is to what?"),
    ("predict", "predict:predict", "What comes next after these items, or goes with them?"),
    ("eval", "eval:evaluate", "Score a model on word pairs, analogies, sentence pairs or a search collection."),
    ("inspect", "inspect:inspect", "Look into co-occurrence counts, and how well a model fits them."),
    ("embed", "embed:embed", "Add a vector column to a table of documents."),
    ("export", "exchange:export", "Write a model in another tool's format."),
    ("import", "exchange:import_", "Make another tool's vectors a version."),
    ("versions", "versions:versions", "List the versions in an output folder."),
    ("diff", "diff:diff", "Compare two models."),
    ("promote", "versions:promote", "Point LATEST at a version."),
    ("verify", "versions:verify", "Check versions against their checksums."),
    ("prune", "versions:prune", "Remove old versions and unused stage output."),
]

app = App(name="wv", help="Turn text into word vectors.", version=__version__, default_parameter=Parameter(negative=()))
for _place, (_name, _function, _summary) in enumerate(COMMANDS):
    app.command(f"pipelines.cli.wv_{_function}", name=_name, help=_summary, sort_key=_place)


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status. A command returns None, or a status of its own."""
    from pipelines.console import complain, show_logs

    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        show_logs()
        return command(*bound.args, **bound.kwargs) or 0
    except CycloptsError as error:
        complain(f"{error} See `wv --help`.")
        return 2
    except WvError as error:
        complain(str(error))
        return error.exit_status
    except BrokenPipeError:
        # The reader left early, as `head` does; Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        complain(str(error))
        return 1
    except MemoryError:
        complain("Out of memory. Lower the model's dim or vocab.max_size, or raise vocab.min_count.")
        return 1
    except KeyboardInterrupt:
        complain("Stopped. The same command carries on from here.")
        return 1


def main() -> None:
    # Arrow's own allocator holds on to what it frees, which NumPy then cannot use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # A terminal that cannot show a word gets its escape code.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(execute(sys.argv[1:]))
