"""`wv schedule`."""

import re
from contextlib import suppress

from pipelines.stopping import stopping_on_signals
from wvcore.core import Location, UserError, fingerprint


def _check_run_file(file: Location) -> None:
    """A mistake should show now, not tonight."""
    from wvcore.run.estimates import require_room
    from wvcore.run.plan import plan_run
    from wvcore.run.run_file import load_settings

    if str(file) != file.url:
        raise UserError(f"The address of {file} holds credentials, which Prefect would store. Name it without them.")
    settings = load_settings(file.url)
    if not any(source.table for source in settings.corpus.all_sources()):
        plan_run(settings)
        require_room(settings)


def schedule(
    file: str, /, *, cron: str, timezone: str = "UTC", name: str | None = None, port: int = 0, verbose: bool = False
) -> None:
    """Run a run file on a cron schedule, as a Prefect deployment, until this command is stopped.

    Args:
        file: A TOML run file. Each firing reads it anew, and resolves its paths from the current folder.
        cron: When to run, such as "0 2 * * *" for 02:00 every night.
        timezone: The IANA time zone of those times, such as Europe/Berlin.
        name: The deployment's name (default: from the run file's path).
        port: The loopback port of the Prefect server that is started if none is configured (default: any free one).
        verbose: Show Prefect's own logs.
    """
    from pipelines.flows.orchestrator import configured_server, connected, prepare_environment

    run_file = Location.of(file)
    _check_run_file(run_file)
    if name is None:
        name = re.sub(r"[^\w-]+", "-", run_file.name.removesuffix(".toml")) + f"-{fingerprint(run_file.url)[:6]}"
    elif not re.fullmatch(r"[\w-][\w .-]{0,199}", name):
        raise UserError(f"--name is {name!r}. Keep to letters, digits, spaces, dots, _ and -.")
    prepare_environment(verbose)
    from pipelines.flows.outages import reaching_the_server
    from pipelines.flows.schedules import cron_schedule, serve
    from pipelines.scheduled import scheduled_run

    timing, first = cron_schedule(cron, timezone)
    own_server = not configured_server()
    with suppress(KeyboardInterrupt), stopping_on_signals(grace_seconds=20), connected(True, verbose, port) as address:
        said = f"Serving wvcore/{name} through {Location(address)}. The first run is at {first:%F %R} {timezone}."
        with reaching_the_server():
            serve(scheduled_run, name, timing, run_file, own_server, said)
