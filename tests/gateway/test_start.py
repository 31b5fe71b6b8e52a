import subprocess
import sys

from tests.support.installed import Installed


def test_an_idle_gateway_has_not_loaded_what_it_may_never_need(tmp_path):
    gateway = Installed(tmp_path).start(PYTHONPROFILEIMPORTTIME="1")
    gateway.stop()
    loaded = {line.rpartition("|")[2].strip() for line in gateway.log.splitlines()}
    assert "uvicorn.server" in loaded
    unwanted = {"click", "watchfiles", "multiprocessing", "xml", "httpx", "zstandard", "psutil"}
    assert not loaded & {*unwanted, "gateway.chat.answer", "gateway.chat.listeners"}


def test_the_rest_of_uvicorn_loads_for_a_library_that_wants_it():
    code = "import gateway.api.uvicorn_parts as ours, uvicorn; assert uvicorn.Server is ours.Server"
    subprocess.run([sys.executable, "-c", code], check=True)
