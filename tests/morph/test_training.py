from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import bonaface
from bonaface.detectors.morph.view import CELL, HEAD, network_inputs
from bonaface.errors import UsageError
from bonaface.face import align
from bonaface.models.card import SHIPPED
from bonaface.models.runtime import OnnxModel
from bonaface.synthesis import latent
from bonaface.training.corpus import read_corpus
from bonaface.training.morph import balance, studios
from bonaface.training.morph.augmenting import patch_pair
from bonaface.training.morph.examples import build_pool
from bonaface.training.morph.threshold import worst_source


@pytest.fixture(scope="module")
def manifest(tmp_path_factory, hopper, astronaut):
    folder = tmp_path_factory.mktemp("portraits")
    Image.fromarray(hopper).save(folder / "a.png")
    Image.fromarray(astronaut[:300, 100:350]).resize((500, 600), Image.BICUBIC).save(folder / "b.png")
    rows = ["path,subject,split,source", "a.png,a,train,x", "b.png,b,train,x", "a.png,c,dev,x"]
    (folder / "portraits.csv").write_text("\n".join(rows))
    return folder / "portraits.csv"


def test_the_same_seed_gives_the_same_examples(manifest, tmp_path):
    sitters = read_corpus(manifest, {"train"})
    first, again, other = (
        build_pool(sitters, 2, seed, tmp_path / f"{n}") for n, seed in enumerate((0, 0, 1))
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first["heads"], other["heads"])


def test_both_patches_of_a_pair_go_through_the_same_camera(manifest, tmp_path):
    example = build_pool(read_corpus(manifest, {"train"}), 1, 0, tmp_path).copy()[0]
    example["heads"][1] = example["heads"][0]
    for seed in range(20):
        (real, morph), area = patch_pair(example, 64, (160, 288), np.random.default_rng(seed))
        assert np.array_equal(real, morph)
        assert (real.shape, area.shape) == ((3, 64, 64), (64 // CELL, 64 // CELL))


def test_each_latent_morph_is_drawn_once_and_fills_its_places(manifest, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(latent, "_redraw", lambda own, other, share: drawn.append(share) or other)
    pool = build_pool(read_corpus(manifest, {"train"}), 1, 0, tmp_path, latent=2)
    assert (drawn, len(pool), pool["area"].any(axis=(1, 2)).all()) == ([0.5, 0.5], 13, True)


@pytest.mark.parametrize(("studio", "softens"), [(studios.retouched, True), (studios.flash_lit, False)])
def test_a_studio_changes_the_skin_and_leaves_the_face_in_place(portraits, studio, softens):
    head = align(portraits[0], HEAD)
    made = [studio(head, np.random.default_rng(seed)) for seed in range(5)]

    def grain(portrait):
        cheek = portrait.pixels[215:245, 70:100].astype(float)
        return np.abs(np.diff(cheek, axis=0)).mean() / cheek.mean()

    assert (np.median([grain(each) for each in made]) < grain(head)) == softens
    assert all(each.pixels.shape == head.pixels.shape and each.landmarks is head.landmarks for each in made)


@pytest.mark.parametrize("rare", [{"source": "y"}, {"gender": "female"}, {}])
def test_a_rare_source_sex_or_skin_tone_is_drawn_more_often(manifest, monkeypatch, rare):
    sitter = read_corpus(manifest, {"train"})[0]
    tones = iter([70] * 18 + [70 if rare else 35] * 2)
    monkeypatch.setattr(balance, "measure", lambda _: {"skin_lightness": next(tones)})
    chances = balance.chances([sitter] * 18 + [replace(sitter, **rare)] * 2)
    assert chances[18:].sum() == pytest.approx(1 / (1 + 9**0.25))


def test_the_threshold_holds_in_the_worst_source_that_is_large_enough():
    easy, hard, tiny = np.linspace(0, 0.3, 900), np.linspace(0, 0.8, 99), [0.95]
    threshold = worst_source([easy, hard, tiny], 0.05)
    assert ((hard >= threshold).sum(), threshold < 0.8) == (4, True)


def test_training_can_start_from_the_shipped_weights(portraits):
    torch = pytest.importorskip("torch")
    from bonaface.training.morph.network import FILE, SIZE, build

    content = (SHIPPED / "morph" / FILE).read_bytes()
    (batch,) = network_inputs(align(portraits[0], HEAD).pixels, [SIZE])
    restored = build(content).eval()(torch.from_numpy(batch)).detach().numpy()
    assert np.abs(restored - OnnxModel(content, FILE)(batch)[0]).mean() < 0.3


def test_a_share_of_the_starting_weights_is_kept():
    pytest.importorskip("torch")
    from bonaface.training.morph.network import FILE, build, drawn_back

    content = (SHIPPED / "morph" / FILE).read_bytes()
    network = build(content)
    before = network[-1].bias.item()
    network[-1].bias.data += 1
    assert drawn_back(network, content, 0.4)[-1].bias.item() == pytest.approx(before + 0.6)


def test_training_keeps_out_of_a_folder_with_other_files(manifest, tmp_path):
    pytest.importorskip("timm")
    from bonaface.training.morph import __main__ as command

    with pytest.raises(UsageError, match="not a morph model"):
        command.train(manifest, manifest.parent, tmp_path)


def test_a_trained_folder_serves_check(manifest, tmp_path, hopper, monkeypatch):
    timm = pytest.importorskip("timm")
    from bonaface.training.morph import __main__ as command

    create = timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda name, **options: create(name, **options | {"pretrained": False})
    )
    command.train(manifest, tmp_path / "model", tmp_path / "work", morphs=2, steps=2)
    result = bonaface.check(hopper, detector=tmp_path / "model")
    assert result.morph.model != bonaface.check(hopper).morph.model
    assert result.morph.score == pytest.approx(result.morph.threshold, abs=0.05)  # Chosen on this photo.
