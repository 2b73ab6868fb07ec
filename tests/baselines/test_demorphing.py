import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

import bonaface
from bonaface.detectors.baselines import load_trained
from bonaface.detectors.baselines.demorphing import halved, network_input, portraits_of, stored_faces
from bonaface.errors import OutdatedModelError
from bonaface.evaluation import data_sets
from bonaface.face import read_portrait
from bonaface.synthesis.demo_set import write_demo_set
from bonaface.training.baselines import NetworkSettings, Settings, score_files, train


@pytest.fixture(scope="module")
def trained(portraits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demorph")
    write_demo_set(folder / "set", *portraits)
    lines = (folder / "set/manifest.csv").read_text().splitlines()
    (manifest := folder / "set/few.csv").write_text(
        "\n".join([lines[0], *lines[1:3], *lines[33:35], *lines[41:46]])
    )
    network = NetworkSettings(epochs=8, learning_rate=0.005, adversarial=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(data_sets, "ordered_map", lambda function, items, **_: map(function, items))
        settings = Settings(protocol="within", allow_shared_people=True, network=network)
        return train("demorph-autoencoder", manifest, folder / "model", settings)[0]


def test_the_live_face_is_moved_into_the_photos_shape(portraits):
    (photo,) = portraits_of(stored_faces(portraits[0]))
    live = replace(
        photo, pixels=np.roll(photo.pixels, 6, 1), landmarks=photo.landmarks + np.float32([6, 0, 0])
    )
    channels = network_input(photo, live)[:, 10:-10, 10:-10]
    assert channels[6:].mean((1, 2)) == pytest.approx([3, 0], abs=0.01)
    assert np.abs(channels[:3] - channels[3:6]).mean() < 1


def test_the_restored_face_is_closer_to_the_accomplice_than_the_morph_was(trained):
    tested = score_files.read_scores(trained / score_files.TEST_FILE)
    ((before, after),) = score_files.likeness(tested)
    assert after > before
    assert "which is closer in 1 of 1" in list(score_files.summary(trained))[-1]
    genuine, (attack,) = score_files.by_class(tested)
    assert attack > max(genuine)
    detector, row = load_trained(trained), tested[-1].row
    faces = read_portrait(row.path), read_portrait(row.live)
    assert detector.score(*faces) == pytest.approx(attack)
    unchanged = halved(portraits_of(stored_faces(faces[0]))[0]).pixels
    assert np.abs(detector.restore(*faces)[1::3, 1::3] - unchanged.astype(int)).mean() > 1


def test_the_case_shows_the_restored_face(trained):
    photo, live = (
        trained.parent / "set" / name for name in ("whole/whole40-00.jpg", "bona_fide/hopper-01.jpg")
    )
    result = bonaface.Screener(detector=trained, liveness_detector=None).check(photo, live, explain=True)
    restored = load_trained(trained).restore(read_portrait(photo), read_portrait(live))
    assert np.array_equal(result.evidence.demorphed_face, restored)


def test_a_threshold_for_another_matcher_is_never_applied(trained, tmp_path):
    card = shutil.copytree(trained, tmp_path / "old") / "model.json"
    content = json.loads(card.read_text())
    card.write_text(json.dumps(content | {"settings": content["settings"] | {"matcher": "matcher@0"}}))
    with pytest.raises(OutdatedModelError, match="again"):
        load_trained(card.parent)
