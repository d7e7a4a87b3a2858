"""The `wv` command: finds the subcommand, and turns a known failure into a message and an exit status."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from wvcore import __version__
from wvcore.errors import WvError

# name: "module:function" under pipelines.commands. Those modules import nothing heavy at the top.
COMMANDS = {
    "run": "run:run",
    "check": "check:check",
    "neighbors": "queries:neighbors",
    "analogy": "queries:analogy",
    "eval": "evaluate:evaluate",
    "embed": "embed:embed",
    "export": "exchange:export",
    "import": "exchange:import_",
    "inspect": "inspect:inspect",
}

app = App(name="wv", help="Turn text into word vectors.", version=__version__, default_parameter=Parameter(negative=()))
for _name, _target in COMMANDS.items():
    app.command(f"pipelines.commands.{_target}", name=_name)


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
    except KeyboardInterrupt:
        complain("Stopped. The same command carries on from here.")
        return 1


def main() -> None:
    sys.exit(execute(sys.argv[1:]))
