import numpy as np
import pytest

from bonaface.errors import ModelError
from bonaface.face import Framing, align, find_portrait
from bonaface.face.matcher import load_matcher
from bonaface.face.regions import mask_of
from bonaface.synthesis import Recipe, blend, latent, morph
from bonaface.synthesis.recipe import FAMILIES


@pytest.fixture(scope="module")
def pair(portraits):
    return [align(portrait, Framing(200, 250, eye_distance=56, eye_height=110)) for portrait in portraits]


def test_a_latent_morph_is_nearer_to_each_contributor_than_they_are_to_each_other(pair, monkeypatch):
    pytest.importorskip("diffusers")
    try:
        latent.load_autoencoder()
    except ModelError as error:
        pytest.skip(str(error))
    monkeypatch.setattr(latent, "_EYE_DISTANCES", (56, 56))  # A third of the work.
    made = morph(*pair, FAMILIES["latent"])
    first, second, both = map(load_matcher().embed, (*pair, find_portrait(made.pixels)))
    assert min(both @ first, both @ second) > first @ second
    assert np.abs(made.pixels.astype(int) - morph(*pair).pixels).max() > 20


@pytest.mark.parametrize("splice", ["feathered", "poisson", "none"])
def test_what_is_redrawn_goes_back_where_it_was(pair, monkeypatch, splice):
    monkeypatch.setattr(
        latent, "_redraw", lambda own, other, share: np.uint8(own + share * (1.0 * other - own))
    )
    redrawn, plain = (
        blend(*pair, Recipe(space=space, splice=splice)).portrait for space in ("latent", "pixel")
    )
    face = mask_of("face", plain.points, plain.pixels.shape) > 0
    assert np.abs(redrawn.pixels.astype(int) - plain.pixels)[face].mean() < 1.5


def test_a_large_photo_is_redrawn_at_a_bounded_size(monkeypatch):
    sizes = []
    monkeypatch.setattr(latent, "_redraw", lambda own, *_: sizes.append(own.shape) or own)
    photo = np.zeros((3000, 2000, 3), np.uint8)
    assert latent.interpolate(photo, photo, 0.5, np.ones((3000, 2000)), 100).shape == photo.shape
    assert sizes == [(640, 424, 3)]


def test_a_damaged_autoencoder_is_refused(tmp_path, monkeypatch):
    pytest.importorskip("diffusers")
    monkeypatch.setenv("BONAFACE_MODELS", str(tmp_path))
    (tmp_path / "sd-vae-ft-mse").mkdir()
    (tmp_path / "sd-vae-ft-mse" / "config.json").write_text("{}")
    with pytest.raises(ModelError, match="damaged"):
        latent.load_autoencoder.__wrapped__()
