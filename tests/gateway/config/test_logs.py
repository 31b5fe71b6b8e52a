import json
import subprocess
import sys

FLOOD = """
import logging
from gateway.config import logs

logs._QUEUED_LINES = 10
logs.configure("json", logging.INFO)
logs.log.info("blocker", text="x" * 2**21)  # more than a pipe holds
for _ in range(500):
    logs.log.info("line")
print("logged", flush=True)
input()
"""


def test_a_log_that_nobody_reads_stalls_nothing_and_counts_what_it_dropped():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", FLOOD], **pipes) as process:
        assert process.stdout.readline() == b"logged\n"
        written = dropped = 0
        while written + dropped < 500:
            line = json.loads(process.stderr.readline())
            written += line["event"] == "line"
            dropped += line.get("count", 0)
        process.communicate(b"\n")
    assert dropped > 0 and written + dropped == 500
