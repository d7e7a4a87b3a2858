"""Prefect's server as a child process: `python server.py SOCKET embedded|scheduling`.

It serves a socket that its parent opened on loopback, and exits when its standard input closes, so that even a
killed parent leaves no server behind.
"""

import gc
import os
import socket
import sys
import threading
import time
from typing import Any


def exit_with_parent(server: Any, grace_seconds: float = 15.0) -> None:
    os.read(sys.stdin.fileno(), 1)
    server.should_exit = True
    # The parent waits for this process, so a shutdown that hangs would hang a finished run.
    time.sleep(grace_seconds)
    os._exit(1)


def serve(listener: socket.socket, embedded: bool) -> None:
    # Importing Prefect makes millions of objects that all stay alive; looking for garbage among them is wasted.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=embedded, final=True)
    gc.freeze()
    gc.enable()
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=3))
    threading.Thread(target=exit_with_parent, args=[server], daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2] == "embedded")
