import urllib.error
import urllib.request

import numpy as np
import pytest

import bonaface
from bonaface.errors import ModelError
from bonaface.face import find_portrait
from bonaface.face.matcher import converted_dlib, load_matcher
from bonaface.models.catalogue import MATCHER
from bonaface.models.store import models_folder


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A models folder with everything but the matcher, which cannot be fetched."""

    def refuse(*_, **__):
        raise urllib.error.URLError("no network")

    for model in models_folder().glob("*.tflite"):
        (tmp_path / model.name).symlink_to(model)
    weights = models_folder() / MATCHER.file
    monkeypatch.setenv("BONAFACE_MODELS", str(tmp_path))
    monkeypatch.setattr(urllib.request, "urlopen", refuse)
    return tmp_path, weights


def test_the_converted_network_gives_dlibs_own_output():
    y, x = np.indices((150, 150))
    chip = np.dstack([x * y, 3 * x + y, x * x // 40 + 2 * y]).astype(np.uint8)
    from_dlib_20 = [-0.040681, -0.147837, -0.187734, 0.097212, 0.210882, -0.107728, -0.11682, 0.208633]
    assert load_matcher().describe(chip)[::16] == pytest.approx(from_dlib_20, abs=1e-5)


def test_the_mirrored_view_is_the_view_of_the_mirrored_photo(portraits, hopper):
    matcher = load_matcher()
    mirrored = matcher.cut(find_portrait(hopper[:, ::-1].copy())).astype(float)
    assert np.abs(matcher.cut(portraits[0], mirrored=True) - mirrored).mean() < 8
    assert np.abs(matcher.cut(portraits[0]) - mirrored).mean() > 16


def test_the_threshold_is_stricter_than_dlibs_customary_distance(portraits):
    matcher = load_matcher()
    length = np.mean([np.linalg.norm(matcher.describe(matcher.cut(each))) for each in portraits])
    assert length * np.sqrt(2 - 2 * matcher.threshold) < 0.57


def test_without_the_matcher_no_pair_passes_but_one_photo_is_checked(portraits, store, hopper):
    for verb in (bonaface.compare, bonaface.check):
        with pytest.raises(ModelError, match="bonaface models add"):
            verb(hopper, hopper)
        assert verb(hopper, b"not a photo").outcome == "error"
    assert bonaface.check(hopper).morph.score is not None


def test_a_damaged_conversion_is_made_again(store):
    folder, weights = store
    (folder / MATCHER.file).symlink_to(weights)
    network = converted_dlib()
    (kept,) = folder.glob("*.onnx")
    kept.write_bytes(network[:-1])
    assert converted_dlib() == network == kept.read_bytes()
