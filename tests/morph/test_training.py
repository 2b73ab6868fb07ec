import numpy as np
import pytest
from PIL import Image

import bonaface
from bonaface.detectors.morph.view import CELL
from bonaface.training.corpus import read_corpus
from bonaface.training.morph.augmenting import patch_pair
from bonaface.training.morph.examples import build_pool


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
