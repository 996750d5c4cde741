"""Start the real servers that the graph talks to. TURNOUT names a built binary; without it, one is built."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def turnout(tmp_path_factory):
    if binary := os.environ.get("TURNOUT"):
        return binary
    binary = tmp_path_factory.mktemp("bin") / "turnout.exe"
    subprocess.run(["go", "build", "-o", binary, "../../cmd/turnout"], cwd=HERE, check=True)
    return binary


@pytest.fixture(scope="session")
def serve(turnout, tmp_path_factory):
    """Return a function that starts `turnout serve` on a fresh model, and gives its address."""
    folder = tmp_path_factory.mktemp("model")
    model = folder / "routes.turnout"
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("TURNOUT_CACHE", str(folder))
        patch.setenv("TURNOUT_TOKEN", "a-token-for-tests")
        subprocess.run([turnout, "train", HERE / "routes.csv", "--embedder", "ngram", "-o", model], check=True)

        def start(*flags):
            command = [turnout, "serve", model, "--addr", "127.0.0.1:0", "--json", *flags]
            process = stack.enter_context(running(*command, stdout=subprocess.PIPE))
            return json.loads(process.stdout.readline())["url"]

        yield start


@pytest.fixture(scope="session")
def router_url(serve):
    return serve()


@pytest.fixture(scope="session")
def tools_url():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with running(sys.executable, HERE / "tool_server.py", str(port)) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        assert process.returncode is None, "the tool server did not start"
        yield f"http://127.0.0.1:{port}/mcp"
