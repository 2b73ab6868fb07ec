import urllib.error
import urllib.request

import numpy as np
import onnx
import pytest

import bonaface
from bonaface.datasets import read_manifest
from bonaface.errors import ModelError, UsageError
from bonaface.face import find_portrait
from bonaface.face.matcher import Matcher, fetched_network, load_matcher
from bonaface.metrics.pairs import Similarities
from bonaface.models.catalogue import SFACE
from bonaface.models.runtime import OnnxModel
from bonaface.models.store import models_folder, read_weights
from bonaface.profiles import Profile, SiteThreshold, load_profile


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A models folder with everything but the matcher, which cannot be fetched."""

    def refuse(*_, **__):
        raise urllib.error.URLError("no network")

    for model in models_folder().glob("*.tflite"):
        (tmp_path / model.name).symlink_to(model)
    monkeypatch.setenv("BONAFACE_MODELS", str(tmp_path))
    monkeypatch.setattr(urllib.request, "urlopen", refuse)


def test_the_converted_network_gives_dlibs_own_output():
    y, x = np.indices((150, 150))
    chip = np.dstack([x * y, 3 * x + y, x * x // 40 + 2 * y]).astype(np.uint8)
    from_dlib_20 = [-0.040681, -0.147837, -0.187734, 0.097212, 0.210882, -0.107728, -0.11682, 0.208633]
    assert load_matcher("dlib").describe(chip)[::16] == pytest.approx(from_dlib_20, abs=1e-5)


def test_the_mirrored_view_is_the_view_of_the_mirrored_photo(portraits, hopper):
    matcher = load_matcher("dlib")
    mirrored = matcher.cut(find_portrait(hopper[:, ::-1].copy())).astype(float)
    assert np.abs(matcher.cut(portraits[0], mirrored=True) - mirrored).mean() < 8
    assert np.abs(matcher.cut(portraits[0]) - mirrored).mean() > 16


def test_the_threshold_is_stricter_than_dlibs_customary_distance(portraits):
    matcher = load_matcher("dlib")
    length = np.mean([np.linalg.norm(matcher.describe(matcher.cut(each))) for each in portraits])
    assert length * np.sqrt(2 - 2 * matcher.threshold) < 0.57


def test_without_the_matcher_no_pair_passes_but_one_photo_is_checked(portraits, store, hopper):
    for verb in (bonaface.compare, bonaface.check):
        with pytest.raises(ModelError, match="bonaface models add"):
            verb(hopper, hopper)
        assert verb(hopper, b"not a photo").outcome == "error"
    assert bonaface.check(hopper).morph.score is not None


def test_folding_leaves_sfaces_output_as_it_is(portraits):
    original = onnx.load_from_string(read_weights(SFACE))
    del original.graph.input[1:]
    face = load_matcher().cut(portraits[0]).transpose(2, 0, 1)[None].astype(np.float32)
    before, after = (
        OnnxModel(each, "")(face)[0] for each in (original.SerializeToString(), fetched_network("sface"))
    )
    assert after == pytest.approx(before, abs=1e-4)


def test_an_onnx_file_is_fed_the_values_that_it_takes(portraits):
    raw = load_matcher(models_folder() / SFACE.file)
    network = onnx.load_from_string(fetched_network("sface"))
    network.graph.node[2].input[0] = "data"
    del network.graph.node[:2]  # They scale raw values to [-1, 1].
    scaled = Matcher(network.SerializeToString())
    assert (raw.kind, scaled.kind) == ("arcface-raw", "arcface")
    assert raw.embed(portraits[0]) @ scaled.embed(portraits[0]) > 0.999


def test_an_onnx_file_compares_only_with_a_sites_threshold(hopper, astronaut):
    file = models_folder() / SFACE.file
    with pytest.raises(UsageError, match="calibrate"):
        bonaface.compare(hopper, astronaut, matcher=file)
    site = SiteThreshold(model=load_matcher(file).identity, threshold=0.6, false_alarm_rate=0, chosen_on="")
    match = bonaface.compare(hopper, astronaut, profile=Profile(matcher=file, thresholds=(site,))).match
    assert (match.threshold, match.same_person) == (0.6, False)


def test_a_matcher_is_chosen_by_name(tmp_path, hopper):
    assert load_matcher() is load_matcher("sface")
    (tmp_path / "site.json").write_text('{"matcher": "dlib"}')
    assert load_profile(tmp_path / "site.json").matcher == "dlib"
    by_dlib = bonaface.check(hopper, hopper, profile=tmp_path / "site.json")
    assert by_dlib.match.model == "matcher@55533b28a958"
    assert by_dlib.differential.score == bonaface.check(hopper, hopper).differential.score
    with pytest.raises(UsageError, match="sface, dlib"):
        load_matcher("arcface")


@pytest.mark.parametrize(("strangers", "mates"), [([0.1, 0.3, 0.5], [0.2, 0.4]), ([0.99, 0.999], [])])
def test_a_matcher_that_cannot_tell_people_apart_is_refused(strangers, mates):
    load_matcher().require_telling_apart(Similarities(np.array([0.84, 0.9]), np.array([0.96])))
    with pytest.raises(ModelError, match="cannot tell"):
        load_matcher().require_telling_apart(Similarities(np.array(strangers), np.array(mates)))


def test_nigerian_strangers_and_london_women_do_not_match(data):
    listed = read_manifest(data / "populations" / "populations.csv")
    nigerians = [each.path for each in listed if (each.cells["source"], each.split) == ("nigeria", "test")]
    women = [data / "london" / "bona_fide" / f"{name}_neutral.jpg" for name in ("034", "127")]
    embeddings = np.array([bonaface.embed(photo) for photo in nigerians + women])
    assert np.triu(embeddings @ embeddings.T, 1).max() < load_matcher().threshold
