"""`python -m benchmarks commands` takes more commands through a namespace: see docs/scale.md."""

import json

from PIL import Image

from benchmarks.samples import encode_video


def test_every_model_runs_with_no_network(unshared, hopper, tmp_path):
    picture = Image.fromarray(hopper).crop((90, 40, 442, 400))
    picture.save(tmp_path / "photo.png")
    (tmp_path / "live.mp4").write_bytes(encode_video([picture.rotate(step) for step in range(4)], "mp4"))
    done = unshared("--net", "bonaface check photo.png --live live.mp4 --json --report r.html", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert all(0 <= result[name]["score"] <= 1 for name in ("morph", "differential", "liveness"))
    assert result["match"]["same_person"]
    assert (tmp_path / "r.html").exists()
