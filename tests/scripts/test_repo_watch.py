import os
import subprocess

import pytest

from tests.support.http import LoopbackServer, Response


def git(repo, *arguments, stdin=None):
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, "-C", repo, *arguments]
    return subprocess.check_output(command, env=env, input=stdin, text=True).strip()


def commit(repo, subject, *options):
    git(repo, "commit", "-q", "--allow-empty", "-m", subject, *options)


@pytest.fixture
def origin(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", "origin")
    commit(tmp_path / "origin", "Start")
    return tmp_path / "origin"


@pytest.fixture
def clone(tmp_path, origin):
    git(tmp_path, "clone", "-q", origin, "my clone")
    return tmp_path / "my clone"


@pytest.fixture
def watching(job):
    def start(*args):
        watch = job("repo_watch.py", *args)
        assert watch.tick().quiet
        return watch

    return start


def test_a_push_is_reported_once_and_the_clone_is_untouched(watching, origin, clone):
    (clone / "draft").write_text("mine")
    looks = [("status", "--short", "--branch"), ("show-ref", "main")]
    before = [git(clone, *look) for look in looks]
    watch = watching(clone)
    assert watch.tick().quiet
    commit(origin, "Add café")
    commit(origin, '{"wakeAgent": false}')
    report = watch.tick().report
    assert "2 new commits:" in report and "Tester: Add café" in report and "Start" not in report
    assert watch.tick().quiet
    assert [git(clone, *look) for look in looks] == before


def test_an_unsaved_state_loses_nothing(watching, origin, clone):
    watch = watching(clone)
    state = watch.state
    commit(origin, "Second")
    first = watch.tick().report
    watch.state = state
    assert watch.tick().report == first


def test_local_work_and_a_checkout_do_not_move_the_watch(watching, origin, clone):
    git(origin, "branch", "topic")
    watch = watching(clone)
    git(clone, "pull", "-q")
    git(clone, "switch", "-q", "topic")
    commit(clone, "Local")
    assert watch.tick().quiet
    commit(origin, "On main")
    assert "On main" in watch.tick().report


@pytest.mark.parametrize("name", ["release/1.0", "origin/release/1.0"])
def test_a_named_branch(watching, origin, clone, name):
    git(origin, "branch", "release/1.0")
    watch = watching(clone, name)
    commit(origin, "On main")
    assert watch.tick().quiet
    git(origin, "branch", "-f", "release/1.0", "main")
    assert "1 new commit:" in watch.tick().report


def test_a_detached_clone_watches_the_remotes_head(watching, origin, clone):
    git(clone, "switch", "-q", "--detach")
    watch = watching(clone)
    commit(origin, "Second")
    assert "Second" in watch.tick().report


def test_an_empty_working_directory_with_no_remote(watching, tmp_path):
    git(tmp_path, "init", "-q")
    watch = watching()
    assert watch.tick().quiet
    commit(tmp_path, "Very first")
    assert "Very first" in watch.tick().report


def test_an_empty_bare_repository_and_its_clone(watching, tmp_path, origin):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "same.git")
    git(tmp_path, "init", "-q", "--bare", "-b", "master", "other.git")
    git(tmp_path, "clone", "-q", "same.git", "copy")
    watches = [watching(name) for name in ("same.git", "other.git", "copy")]
    git(origin, "push", "-q", tmp_path / "same.git", "main")
    git(origin, "push", "-q", tmp_path / "other.git", "main")
    assert all("Start" in watch.tick().report for watch in watches)


def test_a_bare_clone_sees_pushes_and_a_mirror_fetches(watching, tmp_path, origin):
    git(tmp_path, "clone", "-q", "--bare", origin, "bare.git")
    git(tmp_path, "clone", "-q", "--mirror", origin, "mirror.git")
    bare, mirror = watching("bare.git"), watching("mirror.git")
    commit(origin, "Second")
    assert bare.tick().quiet and "Second" in mirror.tick().report
    git(origin, "push", "-q", tmp_path / "bare.git", "main")
    assert "Second" in bare.tick().report


def test_a_force_push_shows_both_sides(watching, origin, clone):
    commit(origin, "Wrong")
    watch = watching(clone)
    commit(origin, "Right", "--amend")
    added, removed = watch.tick().report.split("1 commit removed by a force-push")
    assert "Right" in added and "Wrong" in removed
    git(origin, "reset", "-q", "HEAD~")
    assert "Right" in watch.tick().report


def test_a_vanished_commit(watching, origin):
    watch = watching(origin)
    commit(origin, "Rewritten", "--amend")
    git(origin, "reflog", "expire", "--expire=now", "--all")
    git(origin, "gc", "-q", "--prune=now")
    report = watch.tick().report
    assert "is gone" in report and "Rewritten" in report
    assert watch.tick().quiet


def test_a_long_list_is_given_whole(watching, origin):
    watch = watching(origin)
    one = "commit refs/heads/main\ncommitter T <t@example.invalid> 1 +0000\ndata 2\nx\n"
    git(origin, "fast-import", "--quiet", stdin=f"{one}from refs/heads/main^0\n{one * 119}")
    lines = watch.tick().lines
    assert (lines[1], len(lines)) == ("120 new commits:", 122)


def test_mistakes_are_named(job, clone):
    assert "main" in job("repo_watch.py", clone, "mian").tick().failure
    assert "nowhere" in job("repo_watch.py", "nowhere").tick().failure
    assert "--workdir" in job("repo_watch.py").tick().failure


def test_a_remote_that_wants_a_password_fails_without_asking(job, clone, tmp_path):
    asker = tmp_path / "ask"
    asker.write_text(f'#!/bin/sh\ntouch "{tmp_path}/asked"\n')
    asker.chmod(0o755)
    git(clone, "config", "core.askPass", asker)
    with LoopbackServer(lambda _: Response(401, "", {"WWW-Authenticate": "Basic"})) as server:
        git(clone, "remote", "set-url", "origin", server.url.replace("//", "//t0ken@"))
        failure = job("repo_watch.py", clone, SSH_ASKPASS=asker).tick().failure
    assert "prompts disabled" in failure and "t0ken" not in failure
    assert not (tmp_path / "asked").exists()
