from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import bonaface
from bonaface.detectors.morph.view import CELL, HEAD, network_inputs
from bonaface.errors import UsageError
from bonaface.face import align, find_portrait
from bonaface.models.card import SHIPPED
from bonaface.models.runtime import OnnxModel
from bonaface.synthesis import latent
from bonaface.training.corpus import read_corpus
from bonaface.training.morph import balance, studios
from bonaface.training.morph.augmenting import patch_pair
from bonaface.training.morph.contributors import gather
from bonaface.training.morph.examples import make_example, make_morph
from bonaface.training.morph.reshaping import reshaped
from bonaface.training.morph.spectacles import with_clear_frames
from bonaface.training.morph.threshold import worst_source


@pytest.fixture(scope="module")
def manifest(tmp_path_factory, hopper, astronaut):
    folder = tmp_path_factory.mktemp("portraits")
    Image.fromarray(hopper).save(folder / "a.png")
    Image.fromarray(astronaut[:300, 100:350]).resize((500, 600), Image.BICUBIC).save(folder / "b.png")
    rows = ["path,subject,split,source", "a.png,a,train,x", "b.png,b,train,x", "a.png,c,dev,x"]
    (folder / "portraits.csv").write_text("\n".join(rows))
    return folder / "portraits.csv"


@pytest.fixture(scope="module")
def contributors(manifest):
    return gather(read_corpus(manifest, {"train"}))


def example_of(contributors, seed):
    random = np.random.default_rng(seed)
    return make_example(make_morph(contributors, random), random)


def test_the_same_seed_gives_the_same_example(contributors):
    first, again, other = (example_of(contributors, seed) for seed in (0, 0, 1))
    assert np.array_equal(first.heads, again.heads)
    assert not np.array_equal(first.heads, other.heads)


def test_both_patches_of_a_pair_go_through_the_same_camera(contributors):
    example = example_of(contributors, 0)
    example.heads[1] = example.heads[0]
    for seed in range(20):
        (real, morph), levels, area = patch_pair(example, 64, (160, 288), np.random.default_rng(seed))
        assert np.array_equal(real, morph)
        assert np.array_equal(*levels)
        assert (real.shape, area.shape) == ((64, 64, 3), (64 // CELL, 64 // CELL))


def test_a_latent_morph_is_drawn_by_the_autoencoder(contributors, monkeypatch):
    drawn = []
    monkeypatch.setattr(latent, "_redraw", lambda own, other, share: drawn.append(share) or other)
    made = make_morph(contributors, np.random.default_rng(0), latent=True).made
    assert (drawn, made.area.max()) == ([0.5], pytest.approx(1))


def landmark_error(portrait):
    found = find_portrait(portrait.pixels)
    return np.linalg.norm(found.points - portrait.points, axis=1).mean() / portrait.eye_distance


def test_the_landmarks_follow_a_reshaped_or_mirrored_face(contributors):
    random = np.random.default_rng(0)
    original = contributors.people[0].portrait
    changed = reshaped(original, random)
    assert np.abs(changed.points - original.points).max() > 0.03 * original.eye_distance
    assert landmark_error(changed) < 0.03
    assert landmark_error(contributors.mirrored(contributors.people[0]).portrait) < 0.03


def test_clear_frames_are_drawn_round_the_eyes_and_nowhere_else():
    head = np.full((HEAD.height, HEAD.width, 3), 120, np.uint8)
    for seed in range(10):
        rows = np.flatnonzero((with_clear_frames(head, np.random.default_rng(seed)) != head).any((1, 2)))
        assert HEAD.eye_height - 60 < rows[0] < HEAD.eye_height < rows[-1] < HEAD.eye_height + 85


def retouched(head, random):
    return studios.retouched(head, np.full((8, 8), 255, np.uint8), random)


@pytest.mark.parametrize(("studio", "softens"), [(retouched, True), (studios.flash_lit, False)])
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


def test_a_resumed_run_makes_only_the_batches_and_morphs_that_are_left(contributors, monkeypatch):
    pytest.importorskip("torch")
    from bonaface.training.morph import batches

    made, example = [], example_of(contributors, 0)
    monkeypatch.setattr(batches, "make_morph", lambda *_: made.append(1))
    monkeypatch.setattr(batches, "make_example", lambda *_: example)
    schedule = batches.Schedule(steps=10, pairs=2, morphs=25, seed=0)
    left = list(batches.Batches(contributors, [], schedule, start=6))
    assert (len(left), len(made), left[0][0].shape[:2]) == (4, 10, (2, 2))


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
    command.train(manifest, tmp_path / "model", tmp_path / "work", morphs=2, steps=2, pairs=2)
    result = bonaface.check(hopper, detector=tmp_path / "model")
    assert result.morph.model != bonaface.check(hopper).morph.model
    assert result.morph.score == pytest.approx(result.morph.threshold, abs=0.05)  # Chosen on this photo.
