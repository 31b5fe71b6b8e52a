"""Bare spawning: `spawn.py METHOD SCRIPT JOBS CONCURRENCY` prints when it began and ended."""

import asyncio
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import uvloop

PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


async def on_a_loop(commands, concurrency):
    waiting = iter(commands)

    async def work():
        for argv in waiting:
            await (await asyncio.create_subprocess_exec(*argv, **PIPES)).communicate()

    await asyncio.gather(*(work() for _ in range(concurrency)))


def on_threads(commands, concurrency):
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(lambda argv: subprocess.run(argv, check=True, **PIPES), commands))


def main(method, script, jobs, concurrency):
    work = [["/bin/bash", script, f"{job:06}"] for job in range(int(jobs))], int(concurrency)
    began = time.time()
    if method == "threads":
        on_threads(*work)
    else:
        {"asyncio": asyncio, "uvloop": uvloop}[method].run(on_a_loop(*work))
    print(began, time.time())


if __name__ == "__main__":
    main(*sys.argv[1:])
