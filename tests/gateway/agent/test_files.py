import os
import re

import pytest


@pytest.fixture(autouse=True)
def tree(rig):
    (rig.workdir / "src").mkdir()
    (rig.workdir / "src/app.py").write_bytes(b"\xef\xbb\xbffirst\r\n# TODO: second\r\nthird\r\n")
    (rig.workdir / "notes.txt").write_text("todo: milk")
    (rig.workdir / "logo.png").write_bytes(b"\x89PNG\0todo")
    (rig.workdir.parent / "outside.txt").write_text("todo: private")
    (rig.workdir / "link").symlink_to("../outside.txt")
    (rig.workdir / "up").symlink_to("..")
    (rig.workdir / "loop").symlink_to("loop")
    (rig.home / ".env").write_text("todo: private")
    os.mkfifo(rig.workdir / "pipe")


async def test_read_list_and_search(use):
    async def result(name, **arguments):
        return (await use("files", name, **arguments)).result

    assert await result("read_file", path="src/app.py") == "first\n# TODO: second\nthird"
    assert await result("read_file", path="src/app.py", start_line="-1") == "third"
    assert await result("list_files") == "link\nlogo.png\nloop\nnotes.txt\npipe\nsrc/\nup"
    assert await result("search_files", text="todo", glob="*.py") == "src/app.py:2: # TODO: second"
    everything = await result("search_files", text="todo")
    assert "milk" in everything and "private" not in everything and "[1 binary" in everything


@pytest.mark.parametrize("name", ["read_file", "list_files", "search_files"])
@pytest.mark.parametrize("path", ["../outside.txt", "link", "up", "up/home/.env", "{home}"])
async def test_nothing_outside_the_workdir(rig, use, name, path):
    made = await use("files", name, path=path.format(home=rig.home), text="todo")
    assert made.is_error and "outside the working folder" in made.result


async def test_never_the_home_even_inside_the_workdir(rig, use):
    rig.workdir = rig.workdir.parent
    assert "wakegate home" in (await use("files", "read_file", path="home/.env")).result
    assert "wakegate home" in (await use("files", "list_files", path="work/up/home")).result
    assert (await use("files", "search_files", text="private")).result.count("private") == 1


@pytest.mark.parametrize("path", ["absent", "src", "pipe", "logo.png", "loop", "a\0b", "x" * 9000])
async def test_what_is_not_text_is_an_error(use, path):
    assert (await use("files", "read_file", path=path)).is_error


async def test_pages_add_up_to_the_file(rig, use):
    lines = [f"line {number} " + "x" * 50 for number in range(700)]
    (rig.workdir / "long").write_text("\n".join(lines))
    seen, start = [], 1
    while start:
        page = (await use("files", "read_file", path="long", start_line=start)).result.split("\n")
        more = re.search(r"start_line=(\d+)", page[-1])
        seen, start = seen + (page[:-1] if more else page), more and int(more[1])
    assert seen == lines


async def test_search_cannot_spell_out_a_secret(rig, use):
    rig.dotenv["MY_KEY"] = "sk-0123456789"
    (rig.workdir / "notes.txt").write_text("key=sk-0123456789")
    made = await use("files", "search_files", text="sk-0", path="notes.txt")
    assert made.result == "No matches."


async def test_a_search_with_many_matches_says_that_it_stopped(rig, use):
    (rig.workdir / "notes.txt").write_text("match\n" * 1000)
    lines = (await use("files", "search_files", text="match")).result.split("\n")
    assert len(lines) == 101 and "stopped early" in lines[-1]
