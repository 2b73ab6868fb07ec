import numpy as np
import pytest
from PIL import Image

import bonaface
from bonaface.detectors.appearance import one_class
from bonaface.errors import ModelError, UsageError
from bonaface.training.liveness.camera import fit_site, unseen_anomalies


@pytest.fixture(scope="module")
def captures(tmp_path_factory, hopper):
    """One scene under slightly changing light, and a file that cannot be read."""
    folder, rng = tmp_path_factory.mktemp("captures"), np.random.default_rng(0)
    for number in range(24):
        pixels = hopper * rng.uniform(0.85, 1, 3) + rng.normal(0, 2, hopper.shape)
        Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8)).save(
            folder / f"{number:02}.jpg", quality=92
        )
    (folder / "empty.jpg").touch()
    return folder


@pytest.fixture(scope="module")
def site(cli, captures, tmp_path_factory):
    out = tmp_path_factory.mktemp("site") / "camera"
    return cli("fit-camera", captures, "--out", out, "--workers", 1), out


@pytest.mark.parametrize("method", ["one-class-svm", "autoencoder"])
def test_what_is_unlike_the_genuine_rows_is_stranger(method):
    rng = np.random.default_rng(0)
    genuine = rng.normal(size=(260, 3)) @ rng.normal(size=(3, 20)) + rng.normal(0, 0.05, (260, 20))
    arrays = one_class.fit(method, genuine[:200])
    strange = one_class.anomaly(arrays, genuine[200:] + rng.normal(0, 6, (60, 20)))
    assert strange.min() > np.percentile(one_class.anomaly(arrays, genuine[200:]), 90)


def test_the_svm_ranks_captures_as_scikit_learn_does():
    from sklearn.svm import OneClassSVM

    genuine, others = np.random.default_rng(0).normal(size=(2, 80, 6))
    arrays = one_class.fit("one-class-svm", genuine)
    standard = [(rows - arrays["mean"]) / arrays["scale"] for rows in (genuine, others)]
    theirs = OneClassSVM(nu=0.1, gamma=1 / 6).fit(standard[0]).score_samples(standard[1])
    assert np.corrcoef(np.exp(-np.exp(one_class.anomaly(arrays, others))), theirs)[0, 1] > 0.9999


def test_colour_texture_has_the_papers_354_values(portraits):
    assert one_class.colour_texture(portraits[0]).shape == (354,)


def test_a_threshold_is_chosen_on_people_whom_the_model_did_not_see():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(5, 8)), 10, 0) + rng.normal(0, 0.01, (50, 8))
    unseen = unseen_anomalies("one-class-svm", rows, np.repeat(list("abcde"), 10).tolist(), seed=0)
    assert np.median(unseen) > one_class.anomaly(one_class.fit("one-class-svm", rows), rows).max()
    with pytest.raises(UsageError, match="several people"):
        unseen_anomalies("one-class-svm", rows, ["a"] * 50, seed=0)


def test_one_command_fits_a_camera_whose_profile_flags_the_unfamiliar(site, captures, astronaut):
    done, out = site
    assert done.returncode == 0
    assert all(words in done.stdout for words in ("24 genuine captures", "Left out 1", "Expect more"))
    familiar, strange = (
        bonaface.liveness(each, profile=out / "profile.json") for each in (captures / "03.jpg", astronaut)
    )
    assert (familiar.outcome, familiar.cues["unknown_attack"].decision) == ("pass", "bona_fide")
    assert (strange.outcome, strange.cues["unknown_attack"].decision) == ("review", "attack")
    assert strange.liveness.score >= strange.liveness.threshold


def test_a_model_that_is_damaged_is_refused(site, hopper, tmp_path):
    for file in site[1].iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    (tmp_path / "weights.npz").write_bytes(b"")
    with pytest.raises(ModelError, match="damaged"):
        bonaface.liveness(hopper, profile=tmp_path / "profile.json")


def test_copies_do_not_count_and_no_folder_is_overwritten(site, captures, tmp_path):
    with pytest.raises(UsageError, match=r"At least 20 .* there are 1\."):
        fit_site([str(captures / "00.jpg")] * 20, tmp_path / "new", workers=1)
    with pytest.raises(UsageError, match="not an empty folder"):
        fit_site([str(captures)], site[1])
