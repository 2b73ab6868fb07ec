import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from bonaface.face import Framing, align, find_portrait, mesh, read_portrait
from bonaface.face.alignment import resample, similarity, transform
from bonaface.face.detection import Search
from bonaface.models.runtime import LiteModel


def placed(*pictures_at, size):
    canvas = np.full((size[1], size[0], 3), 170, np.uint8)
    for picture, (x, y) in pictures_at:
        canvas[y : y + picture.shape[0], x : x + picture.shape[1]] = picture
    return canvas


def test_irises_lie_on_the_eyes_of_a_marked_template(data):
    portrait = read_portrait(data / "london/full_size/001.jpg")
    pupils = np.loadtxt(data / "london/full_size/001.tem", skiprows=1, max_rows=2)
    assert np.abs(portrait.points[[mesh.LEFT_IRIS[0], mesh.RIGHT_IRIS[0]]] - pupils).max() < 5


def test_no_face_gives_none():
    assert find_portrait(np.random.default_rng(0).integers(0, 256, (500, 400, 3), np.uint8)) is None
    assert find_portrait(np.zeros((1, 1, 3), np.uint8)) is None
    assert find_portrait(np.zeros((2, 5000, 3), np.uint8)) is None


@pytest.mark.parametrize("size", [(1600, 1200), (4000, 3000), (5000, 7000)])
def test_a_small_face_in_a_large_file_is_measured_in_the_files_pixels(hopper, portraits, size):
    stream = BytesIO()
    Image.fromarray(placed((hopper, (size[0] // 2, 500)), size=size)).save(stream, "JPEG", quality=92)
    portrait = read_portrait(stream.getvalue())
    assert portrait.reduction == 1
    assert portrait.eyes == pytest.approx(portraits[0].eyes + np.array([size[0] // 2, 500]), abs=2)


def test_a_face_that_fills_the_frame_is_found(hopper, portraits):
    left, top, right, bottom = portraits[0].box.astype(int)
    portrait = find_portrait(hopper[top:bottom, left:right])
    assert portrait.eye_distance == pytest.approx(portraits[0].eye_distance, rel=0.05)


@pytest.mark.parametrize(("scale", "other_faces"), [(1, 1), (0.75, 1), (0.35, 0)])
@pytest.mark.parametrize("size", [(1024, 600), (3000, 2000)])
def test_only_a_comparable_second_face_is_a_rival(hopper, scale, other_faces, size):
    second = cv2.resize(hopper, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    portrait = find_portrait(placed((hopper, (0, 0)), (second, (size[0] - 512, 0)), size=size))
    assert portrait.other_faces == other_faces
    assert other_faces or portrait.eyes[0, 0] < 512


def test_pose_follows_rotation_and_mirroring(hopper, portraits):
    pose = portraits[0].pose
    turned = find_portrait(np.asarray(Image.fromarray(hopper).rotate(-20, Image.Resampling.BICUBIC))).pose
    assert turned == pytest.approx((pose.yaw, pose.pitch, pose.roll + 20), abs=3)
    assert find_portrait(hopper[:, ::-1]).pose == pytest.approx((-pose.yaw, pose.pitch, -pose.roll), abs=4)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_picture_gives_the_upright_ones_portrait(portraits, degrees):
    for upright in portraits:
        portrait = find_portrait(np.rot90(upright.pixels, degrees // 90))
        assert portrait.turned == degrees
        assert np.array_equal(portrait.pixels, upright.pixels)
        assert np.array_equal(portrait.landmarks, upright.landmarks)


@pytest.mark.parametrize(
    ("tag", "degrees"), [(1, 0), (2, 0), (3, 180), (4, 180), (5, 90), (6, 270), (7, 270), (8, 90)]
)
def test_a_wrong_exif_tag_is_undone(hopper, portraits, tag, degrees):
    exif, stream = Image.Exif(), BytesIO()
    exif[ExifTags.Base.Orientation] = tag
    Image.fromarray(hopper).save(stream, "JPEG", quality=95, exif=exif)
    portrait = read_portrait(stream.getvalue())
    assert portrait.turned == degrees
    assert portrait.eyes[:, 1].mean() == pytest.approx(portraits[0].eyes[:, 1].mean(), abs=2)


@pytest.mark.parametrize(("kind", "degrees"), [("JPEG", 90), ("PDF", 180), ("PDF", 270)])
def test_a_small_face_on_a_turned_page_is_read_upright_in_full_detail(hopper, portraits, kind, degrees):
    stream = BytesIO()
    page = np.rot90(placed((hopper, (300, 500)), size=(2000, 2900)), degrees // 90)
    Image.fromarray(page).save(stream, kind, quality=92)
    portrait = read_portrait(stream.getvalue())
    assert (portrait.turned, portrait.reduction) == (degrees, 1)
    assert portrait.eyes == pytest.approx(portraits[0].eyes + np.array([300, 500]), abs=2)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_small_upright_face_does_not_stand_in_for_a_large_turned_one(hopper, portraits, degrees):
    large, small = np.rot90(hopper, degrees // 90), cv2.resize(hopper, None, fx=0.4, fy=0.4)
    portrait = find_portrait(placed((large, (0, 0)), (small, (640, 0)), size=(900, 600)))
    assert portrait.turned == degrees
    assert portrait.eye_distance == pytest.approx(portraits[0].eye_distance, rel=0.05)


def test_an_upside_down_face_is_looked_for_only_where_a_larger_one_has_room(hopper, monkeypatch):
    searched, passes = [], Search.passes
    monkeypatch.setattr(Search, "passes", lambda self, turn: searched.append(turn) or passes(self, turn))
    head = hopper[20:440, 100:430]
    assert find_portrait(head).turned == 0
    assert searched == [0]
    larger = cv2.resize(head, None, fx=1.15, fy=1.15)[::-1, ::-1]
    assert find_portrait(placed((head, (0, 0)), (larger, (330, 0)), size=(712, 490))).turned == 180


def test_the_mesh_is_not_left_upside_down_on_morphs(data):
    for path in sorted((data / "london/facemorpher").iterdir())[:8]:
        upright = read_portrait(path)
        assert np.array_equal(find_portrait(upright.pixels[::-1, ::-1]).landmarks, upright.landmarks)


def test_alignment_puts_the_eyes_where_the_framing_says(portraits):
    aligned = align(portraits[0], Framing(201, 240, eye_distance=80, eye_height=90))
    assert aligned.eyes == pytest.approx(np.array([[60, 90], [140, 90]]), abs=0.01)
    assert find_portrait(aligned.pixels).eyes == pytest.approx(aligned.eyes, abs=2)


@given(scale=st.floats(0.08, 2), angle=st.floats(-3, 3))
def test_resampling_moves_pixels_as_it_moves_points(scale, angle):
    y, x = np.indices((400, 400))
    spot = np.exp(-((x - 211) ** 2 + (y - 187) ** 2) / (2 * (3 / scale) ** 2)).astype(np.float32)
    matrix = similarity(np.array([210.0, 190.0]), angle, scale, (25, 25))
    moved = resample(spot, matrix, (51, 51))
    centre = [np.average(axis, weights=moved) for axis in np.indices(moved.shape)[::-1]]
    assert centre == pytest.approx(transform(np.array([211, 187]), matrix), abs=0.15)


@pytest.mark.parametrize("scale", [0.3, 0.5, 0.7, 1.2])
def test_the_route_through_floats_changes_no_pixel(hopper, scale, monkeypatch):
    arguments = hopper, similarity(np.array([256.0, 300.0]), 0.1, scale, (300, 300)), (600, 600)
    fast = resample(*arguments)
    monkeypatch.setattr("bonaface.face.alignment._MOST_IN_FLOATS", 0)
    assert np.array_equal(fast, resample(*arguments))


def test_the_blank_parts_of_a_scan_are_not_searched(hopper, monkeypatch):
    sheet, views = np.full((1750, 1240, 3), 250, np.uint8), []
    run = LiteModel.__call__
    monkeypatch.setattr(LiteModel, "__call__", lambda model, view: views.append(1) or run(model, view))
    assert (find_portrait(sheet), views) == (None, [])
    sheet[1500:1600, 900:986] = hopper[::6, ::6]
    assert find_portrait(sheet).eyes.mean(0) == pytest.approx((944, 1532), abs=4)


def test_finding_a_face_prints_nothing():
    script = "import numpy, os, bonaface.face as face; face.find_portrait(numpy.zeros((9, 9, 3), 'u1'))"
    script += "; os.write(2, b'.')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b"."


def test_threads_find_the_same_landmarks(hopper, astronaut, portraits):
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(find_portrait, [hopper, astronaut] * 6))
    assert all(np.array_equal(a.landmarks, b.landmarks) for a, b in zip(found, portraits * 6, strict=True))
