"""Runs the dashboard in a process of its own, so that scoring never holds up a page."""

import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Self

from werwatch.pipeline.errors import InputError, WerwatchError

ADDRESS = "127.0.0.1"

_USUAL_PORTS = range(8501, 8601)
_SECONDS_TO_STOP = 10


def free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else _USUAL_PORTS:
        try:
            socket.create_server((ADDRESS, port)).close()
        except OSError:
            continue
        return port
    raise InputError(f"port {wanted or _USUAL_PORTS[0]} is not free; choose another with --port")


class Server:
    """A context manager. Once it is entered, the dashboard is listening."""

    def __init__(self, workspace: Path, port: int | None) -> None:
        self._workspace, self._port = workspace, free_port(port)
        self.url = f"http://{ADDRESS}:{self._port}"

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self._port)],
            env=os.environ | {"WERWATCH_HOME": str(self._workspace)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        while self.is_running:
            with socket.socket() as probe:
                if probe.connect_ex((ADDRESS, self._port)) == 0:
                    return self
            time.sleep(0.05)
        raise WerwatchError("the dashboard did not start; its own messages are above")

    def __exit__(self, *exception: object) -> None:
        self._process.terminate()
        try:
            self._process.communicate(timeout=_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None


def _stop_with_parent() -> None:
    """The pipe closes however the parent dies, so no dashboard is left holding the port."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    flags = [f"--server.address={ADDRESS}", f"--server.port={sys.argv[1]}", "--logger.level=warning"]
    sys.argv = ["streamlit", "run", str(Path(__file__).with_name("app.py")), *flags]
    runpy.run_module("streamlit", run_name="__main__")
