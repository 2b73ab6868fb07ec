import pytest

from bonaface.errors import UsageError
from bonaface.synthesis.demo import write_demo_photos


def test_the_demo_passes_a_portrait_and_flags_the_morph(cli, tmp_path):
    done = cli("demo", cwd=tmp_path)
    outcomes = {line.split("/")[-1]: line.split()[0] for line in done.stdout.splitlines() if "-demo/" in line}
    assert done.returncode == 0
    assert (outcomes["grace_hopper.jpg"], outcomes["morph.jpg"]) == ("pass", "review")
    assert 'alt="Heat map"' in (tmp_path / "bonaface-demo/report.html").read_text(encoding="utf-8")


def test_the_demo_replaces_only_its_own_photos(tmp_path):
    assert write_demo_photos(tmp_path) == write_demo_photos(tmp_path)
    (tmp_path / "morph.jpg").write_text("mine")
    with pytest.raises(UsageError, match="not the demo's"):
        write_demo_photos(tmp_path)
    assert (tmp_path / "morph.jpg").read_text() == "mine"
