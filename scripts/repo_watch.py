#!/usr/bin/env python3
"""List the commits that have reached a git branch since the last run.

Usage: repo_watch.py [REPO [BRANCH]]

REPO is a folder on this machine, by default the working directory. In a clone, the branch is
fetched into refs/wakegate/, so your branches and files stay as they are. The first run is quiet.
The BRANCH HEAD means what is checked out here, with no fetch.
"""

import argparse
import json
import os
import re
import subprocess
import sys

LOG = ("log", "--no-show-signature", "--encoding=UTF-8", "--format=%h %as %an: %s")


def git(*arguments: str, may_fail: bool = False) -> str:
    done = subprocess.run(
        ["git", *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=300
    )
    if done.returncode == 0:
        return done.stdout.decode(errors="replace").strip()
    if may_fail:
        return ""
    reason = re.sub(r"://[^/\s]*@", "://", done.stderr.decode(errors="replace").strip())
    sys.exit(f"git {arguments[0]} failed in {os.getcwd()}: {reason}")


def config(key: str) -> str:
    return git("config", "--get", key, may_fail=True)


def never_prompt() -> None:
    os.environ.update(GIT_TERMINAL_PROMPT="0", GIT_ASKPASS="", GCM_INTERACTIVE="never")
    if not (os.environ.get("GIT_SSH") or config("core.sshCommand")):
        os.environ.setdefault("GIT_SSH_COMMAND", "ssh -o BatchMode=yes")
    os.environ["SSH_ASKPASS_REQUIRE"] = "never"


def choose_source(branch: str) -> tuple[str, str]:
    """The remote and the ref to watch. To git, the remote "." is this repository."""
    if branch == "HEAD":
        return ".", branch
    local = branch or git("branch", "--show-current")
    remote, ref = config(f"branch.{local}.remote"), config(f"branch.{local}.merge")
    if remote not in ("", ".") and ref:
        return remote, ref
    # A bare clone has an origin that it does not fetch from; it is pushed to.
    remotes = [name for name in git("remote").split() if config(f"remote.{name}.fetch")]
    remote = "origin" if "origin" in remotes else next(iter(remotes), ".")
    prefix, _, rest = branch.partition("/")
    if prefix in remotes and rest:
        remote, branch = prefix, rest
    return remote, f"refs/heads/{branch}" if branch else "HEAD"


def newest_commit(remote: str, ref: str, known: str | None) -> str | None:
    """None while the repository is empty."""
    listing = git("ls-remote", "--", remote, "HEAD", "refs/heads/*").splitlines()
    tips = {name: commit for commit, name in (line.split("\t") for line in listing)}
    if not tips:
        return None
    if ref == "HEAD" and len(tips) == 1:
        (ref,) = tips  # HEAD may say master where only main was ever pushed
    if ref not in tips:
        names = ", ".join(name.removeprefix("refs/heads/") for name in list(tips)[:20])
        sys.exit(f"There is no {ref} to watch. Give one of these as BRANCH: {names}")
    if remote == "." or tips[ref] == known:
        return tips[ref]
    # One flat name for each source: "a" and "a/b" could not both be refs.
    copy = "refs/wakegate/" + re.sub(r"[^\w-]", lambda m: f"%{ord(m[0]):x}", f"{remote}/{ref}")
    options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
    git("fetch", *options, "--refmap=", "--", remote, f"+{ref}:{copy}")
    return git("rev-parse", copy)


def commits(heading: str, span: str) -> list[str]:
    """All of them: the state moves past these, and wakegate reads a long list in parts."""
    if not (listing := git(*LOG, span, "--")):
        return []
    lines = listing.split("\n")
    count = len(lines)
    return [f"{count} {heading.format('commit' if count == 1 else 'commits')}:", *lines]


def changes(old: str | None, new: str | None) -> list[str]:
    if new is None:
        return ["The repository is now empty."]
    if old is None:
        return commits("new {}", new)
    if not git("rev-parse", "--verify", "--end-of-options", f"{old}^{{commit}}", may_fail=True):
        return [f"The last commit seen, {old[:12]}, is gone.", *commits("{} in all", new)]
    added = commits("new {}", f"{old}..{new}")
    # Asked outright, because wrong commit dates can make new..old list commits that stayed.
    if git("merge-base", old, new, may_fail=True) == old:
        return added
    return added + commits("{} removed by a force-push or reset", f"{new}..{old}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", nargs="?", default=".", metavar="REPO")
    parser.add_argument("branch", nargs="?", default="", metavar="BRANCH")
    args = parser.parse_args()
    os.chdir(os.path.expanduser(args.repo))
    if not git("rev-parse", "--git-dir", may_fail=True):
        print("Name a git repository with --arg or --workdir.", file=sys.stderr)
        git("rev-parse", "--git-dir")  # exits with git's own reason
    never_prompt()

    watching = [os.getcwd(), args.branch]
    state = json.loads(os.environ.get("WAKEGATE_STATE") or "{}")
    if not isinstance(state, dict) or state.get("watching", watching) != watching:
        state = {}
    # Keep to the same remote branch, whatever is checked out later.
    remote, ref = state.get("source") or choose_source(args.branch)
    old = state.get("commit")
    new = newest_commit(remote, ref, old)

    wake = "commit" in state and new != old
    if wake:
        name = ref.removeprefix("refs/heads/")
        report = "\n".join([f"{os.getcwd()} ({name})", *changes(old, new), ""])
        sys.stdout.buffer.write(report.encode(errors="replace"))
    source = None if remote == "." else [remote, ref]
    state = {"watching": watching, "source": source, "commit": new}
    print(json.dumps({"wakeAgent": wake, "state": state}))


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"Cannot read the repository: {error}")
