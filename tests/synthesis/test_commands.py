import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from bonaface.cli import app
from bonaface.datasets import read_manifest
from bonaface.errors import InputError, TableError, UsageError
from bonaface.face.matcher import load_matcher
from bonaface.synthesis import Recipe
from bonaface.synthesis.delivery import Delivery
from bonaface.synthesis.partners import Partners
from bonaface.synthesis.points import read_points
from bonaface.synthesis.sets import Plan, synthesize
from bonaface.synthesis.single import morph_files


@pytest.fixture
def people(tmp_path, hopper, astronaut):
    folder = tmp_path / "people"
    folder.mkdir()
    Image.fromarray(hopper).save(folder / "a.png")
    Image.fromarray(astronaut).save(folder / "b.png")
    return folder


def test_morph_takes_own_points_and_never_overwrites_a_contributor(cli, people, portraits):
    photos, points = [people / "a.png", people / "b.png"], [people / "a.csv", people / "b.csv"]
    for path, portrait in zip(points, portraits, strict=True):
        np.savetxt(path, portrait.points[::9], delimiter=",", fmt="%.2f")
    assert cli("morph", *photos, "--points", *points, "--crop", "--out", people / "m.JPG").returncode == 0
    with Image.open(people / "m.JPG") as made:
        assert (made.format, made.size) == ("JPEG", (413, 531))
    refused = cli("morph", *photos, "--out", photos[0])
    assert (refused.returncode, "is also an input" in refused.stderr) == (2, True)


@pytest.mark.parametrize("suffix", [".jpg", ".jp2", ".png"])
def test_morph_replaces_an_earlier_morph_and_no_other_photo(people, hopper, suffix):
    words = [
        "morph",
        str(people / "a.png"),
        str(people / "b.png"),
        "--out",
        str(out := people / f"c{suffix}"),
    ]
    assert [CliRunner().invoke(app, words).exit_code for _ in range(2)] == [0, 0]
    Image.fromarray(hopper).save(out)
    photo = out.read_bytes()
    assert "is not a morph" in str(CliRunner().invoke(app, words).exception)
    assert out.read_bytes() == photo


def test_points_are_refused_for_a_photo_that_had_to_be_turned(people, hopper):
    Image.fromarray(np.rot90(hopper)).save(people / "a.png")
    photos, points = (people / "a.png", people / "b.png"), (people / "a.csv", people / "b.csv")
    with pytest.raises(InputError, match="not upright"):
        morph_files(photos, Recipe(), Delivery(), point_files=points)


def test_synthesize_lists_both_contributors_and_names_what_it_left_out(cli, people, tmp_path):
    (people / "broken.jpg").write_bytes(b"")
    run = cli("synthesize", people, "--out", tmp_path / "set", "--family", "whole", "--colour", "0.3")
    assert (run.returncode, "broken.jpg" in run.stderr) == (0, True)
    entries = read_manifest(tmp_path / "set/manifest.csv")
    assert sorted(entry.subjects for entry in entries) == [("a",), ("a", "b"), ("b",), ("b", "a")]
    assert {(each.species, each.cells["colour"]) for each in entries if each.is_attack} == {("whole", "0.3")}
    assert all(entry.path.is_file() for entry in entries)


def test_a_set_is_repeatable_and_keeps_out_of_other_files(people, tmp_path):
    plan = Plan(families={"spliced": Recipe(jitter=0.01)}, delivery=Delivery(print_scan=True), count=1)
    for name in ("one", "two", "two"):
        synthesize(people, tmp_path / name, plan)
    one, two = ((tmp_path / name / "spliced/000000.jpg").read_bytes() for name in ("one", "two"))
    assert one == two
    with pytest.raises(UsageError, match="other files"):
        synthesize(people, people, plan)


def test_partners_never_cross_a_split(people, tmp_path):
    (people / "list.csv").write_text("path,subject,split\na.png,a,train\nb.png,b,test\n")
    with pytest.raises(UsageError, match="two people in one group"):
        synthesize(people / "list.csv", tmp_path / "set", Plan(families={"x": Recipe()}, delivery=Delivery()))


def test_a_split_is_found_under_any_of_its_usual_names(people, tmp_path):
    (people / "list.csv").write_text("path,subject,split\na.png,a,dev\nb.png,b,Validation\n")
    plan = Plan(families={"x": Recipe()}, delivery=Delivery(), split="val")
    assert synthesize(people / "list.csv", tmp_path / "set", plan).morphs == 2


def test_pairs_are_distinct_and_join_different_people_of_one_group():
    pairs = Partners(["a", "a", "b", "c", "d"], [0, 0, 0, 1, 1]).pairs(99, np.random.default_rng(0))
    assert sorted(pairs) == [(0, 2), (1, 2), (2, 0), (2, 1), (3, 4), (4, 3)]


def test_a_look_alike_is_the_nearest_face_that_is_not_the_same_person():
    limit = np.arccos(load_matcher().threshold)
    features = [
        [np.cos(angle), np.sin(angle), 0, 0, 0] for angle in (0, limit - 0.01, limit + 0.01, limit + 0.5)
    ]
    assert (0, 2) in Partners(list("abcd"), [0] * 4, features).pairs(None, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.TEM", "3\r\n10.5\t20\r\n80 25\r\n40 90\r\n1\r\n0\r\n2\r\n0 1\r\n"),
        ("p.csv", "10.5,20\n80,25\n40,90\n"),
        ("p.csv", "\ufeffPoints\nName;Y;X\na;20;10,5\nb;25;80\n\nc;90;40\n"),
    ],
)
def test_points_are_read_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_points(tmp_path / name, (100, 100)).tolist() == [[10.5, 20], [80, 25], [40, 90]]


@pytest.mark.parametrize(
    "text", ["4\n1 2\n30 40\n50 6\n", "3\n0.1 0.2\n0.8 0.2\n0.4 0.9", "3\n1 2\n900 3\n4 50"]
)
def test_points_that_are_cut_off_or_on_another_scale_are_refused(tmp_path, text):
    (tmp_path / "p.tem").write_text(text)
    with pytest.raises(TableError):
        read_points(tmp_path / "p.tem", (100, 100))
