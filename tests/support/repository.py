"""A real git remote, a clone to push from, and a clone for wakegate to watch."""

import subprocess


def git(folder, *words):
    identity = (
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    )
    subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True)


class Repository:
    def __init__(self, folder):
        self.watched, self._work = folder / "watched", folder / "work"
        git(folder, "init", "--bare", "--initial-branch=main", "remote")
        git(folder, "clone", "remote", "work")
        self.push("Start")
        git(folder, "clone", "remote", "watched")

    def push(self, subject):
        git(self._work, "commit", "--allow-empty", "-m", subject)
        git(self._work, "push", "origin", "HEAD:main")
