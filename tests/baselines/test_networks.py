from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")

from bonaface.detectors.baselines import load_trained  # noqa: E402
from bonaface.detectors.baselines.classifiers import network_view  # noqa: E402
from bonaface.errors import ModelError  # noqa: E402
from bonaface.face import align, find_portrait, read_portrait  # noqa: E402
from bonaface.face.regions import mask_of  # noqa: E402
from bonaface.metrics import auc  # noqa: E402
from bonaface.training.baselines import NetworkSettings, Settings, epochs, score_files, train  # noqa: E402
from bonaface.training.baselines.backbones import Backbone  # noqa: E402


@pytest.fixture(scope="module")
def settings(tmp_path_factory, cache):
    """A tiny backbone with random weights, in a folder, so that nothing is downloaded."""
    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    timm.models._hub.save_for_hf(
        timm.create_model("test_resnet", zero_init_last=False), folder, safe_serialization=True
    )
    network = NetworkSettings(backbones=(str(folder),), layers=12, epochs=25, learning_rate=0.01)
    return Settings(protocol="within", network=network, cache=cache, workers=1)


@pytest.fixture(scope="module")
def tuned(manifest, settings, tmp_path_factory):
    return train("finetune", manifest, tmp_path_factory.mktemp("tuned"), settings)[0]


def test_a_network_learns_and_leaves_its_curves(tuned):
    assert auc(*score_files.by_class(score_files.read_scores(tuned / score_files.TEST_FILE))) == 1
    curves = np.genfromtxt(tuned / score_files.CURVES_FILE, delimiter=",", names=True)
    assert len(curves) == 25
    assert curves["loss"][-1] < curves["loss"][0] / 2
    assert Image.open(tuned / score_files.CURVES_PICTURE).width == 800


def test_a_resumed_network_equals_one_that_was_never_stopped(
    manifest, settings, tuned, tmp_path, monkeypatch
):
    steps = []

    def save(path, step, *rest, original=epochs.save_checkpoint):
        original(path, step, *rest)
        steps.append(step)
        if step == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(epochs, "save_checkpoint", save)
    with pytest.raises(KeyboardInterrupt):
        train("finetune", manifest, tmp_path, settings)
    train("finetune", manifest, tmp_path, settings)
    assert steps == list(range(1, 26))
    assert load_trained(tmp_path).identity == load_trained(tuned).identity
    assert (tmp_path / score_files.CURVES_FILE).read_text() == (tuned / score_files.CURVES_FILE).read_text()


def test_the_last_20_layers_of_resnet50_are_its_last_stage():
    with torch.device("meta"):
        backbone = Backbone("resnet50", pretrained=False)
    frozen = backbone.freeze_all_but(20)
    assert frozen == len(backbone.blocks) - 1
    assert all(each.requires_grad for each in backbone.blocks[-1].parameters())


def test_an_unknown_backbone_is_named():
    with pytest.raises(ModelError, match="'resnet51x' cannot be used"):
        Backbone("resnet51x")


def test_the_exported_heat_map_is_captums_grad_cam(manifest, tuned, tmp_path):
    pytest.importorskip("captum")
    pytest.importorskip("zennit")
    from bonaface.training.baselines.attribution import Explainer, draw_explanations

    photo = manifest.with_name("attack0.jpg")
    portrait, explainer, detector = read_portrait(photo), Explainer(tuned), load_trained(tuned)
    view = network_view(portrait)
    ours, theirs = detector.network.margins(view), explainer.grad_cam(view)
    assert ours.mean() == pytest.approx(explainer.margin(view), abs=1e-3)
    assert (theirs > 0).sum() > 5
    assert np.ptp((ours - theirs * theirs.size)[theirs > 0]) < 1e-3
    score, face, heat_map = detector.explain(portrait, detector.threshold)
    assert (score, heat_map.shape) == (detector.score(portrait), face.shape[:2])
    # Biases take up some relevance; a residual addition that doubled it would give many times the margin.
    assert 0.1 < explainer.relevance(view).sum() / explainer.margin(view) < 10
    draw_explanations(tuned, [photo], tmp_path / "why.png")
    assert Image.open(tmp_path / "why.png").width > 3 * 224


def test_a_partial_morph_changes_some_parts_and_not_the_cheeks(hopper, astronaut):
    from bonaface.detectors.baselines.classifiers import NETWORK_VIEW
    from bonaface.training.baselines.partial_morphs import partial_morph_view

    carrier = find_portrait(hopper)
    face = align(carrier, NETWORK_VIEW)
    change = np.abs(partial_morph_view(find_portrait(astronaut), carrier).astype(int) - face.pixels).mean(2)
    parts = [mask_of(part, face.points, change.shape) > 0 for part in ("eyes", "nose", "mouth")]
    assert 1 <= sum(change[part].mean() > 8 for part in parts) <= 2
    assert change[mask_of("face", face.points, change.shape, grow=0.1) == 0].max() <= 1


@pytest.mark.usefixtures("in_process")
def test_partial_morphs_are_made_from_training_rows_only(manifest, settings, tmp_path):
    network = replace(settings.network, epochs=1, partial_morphs=True)
    train("finetune", manifest, tmp_path, replace(settings, network=network))
    assert len(list((settings.cache / "partial_morph_view_paired").glob("*.npy"))) == 6


def test_procrc_joins_two_networks(manifest, settings, tmp_path):
    network = NetworkSettings(backbones=settings.network.backbones * 2)
    train("procrc", manifest, tmp_path, replace(settings, network=network))
    tested = score_files.read_scores(tmp_path / score_files.TEST_FILE)
    assert auc(*score_files.by_class(tested)) == 1
    assert load_trained(tmp_path).score(read_portrait(tested[0].row.path)) == pytest.approx(tested[0].score)
