import io
import json
import tarfile

from tests.bench.parts.recordings import replay


def test_a_fact_that_the_flags_hide_is_counted_as_unseen(tmp_path):
    states = [(1, "up"), (1, "down"), (77, "up")]
    looks = [[{"id": key, "name": f"Host {key}", "state": state}] for key, state in states]
    ticks = [{"news": []}, {"news": [["down"]]}, {"news": [["77", "up"]]}]
    truth = {"wish": "Report.", "content_type": "application/json", "ticks": ticks}
    files = {f"{n:03}": look for n, look in enumerate(looks)} | {"truth.json": truth}
    with tarfile.open(archive := tmp_path / "source.tar", "w") as tar:
        for name, content in files.items():
            member, data = tarfile.TarInfo(name), json.dumps(content).encode()
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    flags = ["--monitor-json", "@", "--monitor-items", "--monitor-on", "added"]
    score = replay(archive, flags, warm_up=1)
    assert (score["with_news"], score["wakes"], score["unseen"]) == (2, 1, 1)
