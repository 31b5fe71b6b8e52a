"""A real model behind llama.cpp's server. What is downloaded is kept in .cache/."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache"
SETUP_SECONDS = 900


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(HERE):
            item.add_marker(pytest.mark.timeout(2 * SETUP_SECONDS))


def find_server():
    if found := os.environ.get("LLAMA_SERVER") or shutil.which("llama-server"):
        return found
    prefix = CACHE / "llama.cpp"
    program = prefix / "bin/llama-server"
    if not program.exists():
        if not shutil.which("micromamba"):
            pytest.fail("Install llama.cpp or micromamba, or set LLAMA_SERVER.", pytrace=False)
        create = ["micromamba", "create", "-y", "-p", prefix, "--override-channels"]
        package = ["-c", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run([*create, *package], check=True, timeout=SETUP_SECONDS)
    return program


def find_weights():
    weights = CACHE / f"{Path(MODEL).name}.gguf"
    if not weights.exists():
        from huggingface_hub import snapshot_download

        wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
        folder = CACHE / Path(MODEL).name
        snapshot_download(MODEL, allow_patterns=wanted, local_dir=folder)
        partial = weights.with_suffix(".partial")
        convert = [sys.executable, HERE / "to_gguf.py", folder, partial]
        subprocess.run(convert, check=True, timeout=SETUP_SECONDS)
        partial.rename(weights)
        shutil.rmtree(folder)
    return weights


def wait_until_healthy(server, url, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return
        time.sleep(0.2)
    pytest.fail(f"llama-server did not start:\n{log.read_text()[-2000:]}", pytrace=False)


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    """A `base_url`, ending in /v1, that serves both API shapes."""
    command = [find_server(), "--model", find_weights(), "--ctx-size", "4096", "--parallel", "1"]
    command += ["--temp", "0", "--jinja", "--chat-template-file", HERE / "tools.jinja"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            wait_until_healthy(server, f"http://127.0.0.1:{port}", log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
