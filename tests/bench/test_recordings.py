import io
import json
import tarfile

from tests.bench.parts.recordings import replay


def test_a_fact_that_the_flags_hide_is_counted_as_unseen(tmp_path):
    looks = [[{"id": 1, "state": "up"}], [{"id": 1, "state": "down"}], [{"id": 77, "state": "up"}]]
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
