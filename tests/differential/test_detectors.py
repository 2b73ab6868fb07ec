import json
import shutil
from itertools import pairwise

import numpy as np
import pytest

from bonaface.detectors import load_detector
from bonaface.detectors.differential import load_folder
from bonaface.detectors.differential.demorphing import demorph
from bonaface.detectors.differential.detector import NAMES, SHIPPED_FOLDER
from bonaface.detectors.differential.pair import Face, Pair
from bonaface.errors import InputError, ModelError, UsageError
from bonaface.face import align, read_portrait
from bonaface.face.matcher import load_matcher
from bonaface.metrics import auc
from bonaface.models.packing import pack, unpack
from bonaface.screening.document import SHOWN
from bonaface.synthesis import morph
from bonaface.synthesis.recipe import Recipe


@pytest.fixture(scope="module")
def trials(mated):
    """Genuine pairs, and each document morphed with the next."""
    genuine = [(read_portrait(each.path), read_portrait(each.live)) for each in mated[:13]]
    morphed = [(morph(own, other), live) for (own, live), (other, _) in pairwise(genuine)]
    matcher = load_matcher()
    return [
        [Pair(Face(matcher, document), Face(matcher, live)) for document, live in pairs]
        for pairs in (genuine, morphed)
    ]


@pytest.fixture
def folder(tmp_path):
    load_matcher().card.write(tmp_path / "copy" / "matcher.json")
    return shutil.copytree(SHIPPED_FOLDER, tmp_path / "copy", dirs_exist_ok=True)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


# The landmarks alone are too weak a cue to show on so few pairs, and the SVM is not shipped.
@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith(("landmarks", "svm"))])
def test_each_detector_scores_morphs_above_genuine_pairs(trials, name):
    genuine, morphed = ([load_detector(name).score_pair(pair) for pair in pairs] for pairs in trials)
    assert 0 <= min(genuine + morphed) <= max(genuine + morphed) <= 1
    assert auc(genuine, morphed) > (0.7 if name.endswith("magnitude") else 0.9)


def test_the_landmarks_move_with_a_morphs_weight_and_not_with_the_frame(portraits):
    own, other = portraits

    def change(document):
        return Pair(Face(None, document), Face(None, own)).shape_change

    assert change(align(own, SHOWN)) == pytest.approx(0, abs=1e-4)
    sizes = [np.linalg.norm(change(morph(own, other, Recipe(shape=weight)))) for weight in (0.3, 0.6)]
    assert sizes[1] == pytest.approx(2 * sizes[0], rel=0.1)
    assert 0 < load_detector("differential-landmarks").score(other, own) < 1


def test_demorphing_turns_a_morph_towards_the_absent_contributor(portraits):
    present, absent = portraits
    embed, document = load_matcher().embed, morph(*portraits)
    before, after = embed(document), embed(demorph(document, present, SHOWN))
    assert after @ embed(absent) > before @ embed(absent)
    assert after @ embed(present) < before @ embed(present)


def test_demorphing_leaves_a_genuine_photo_alone(portraits):
    face = portraits[0]
    assert np.abs(demorph(face, face, SHOWN).pixels - align(face, SHOWN).pixels.astype(float)).mean() < 1


def test_a_detector_needs_a_known_name_and_a_live_photo(portraits):
    with pytest.raises(UsageError, match="differential-demorph"):
        load_detector("differential-demorphing")
    with pytest.raises(InputError, match="live"):
        load_detector("differential").score(portraits[0])


def test_heads_are_never_applied_to_another_matcher(folder):
    edit(folder / "matcher.json", method="dlib", removed_direction=[])
    with pytest.raises(ModelError, match="bonaface refit"):
        load_folder(folder, "differential-distance")


def test_the_fusion_is_never_applied_to_another_single_photo_model(folder):
    edit(folder / "model.json", morph_model="morph@000000000000")
    with pytest.raises(ModelError, match="bonaface refit"):
        load_folder(folder)
    assert load_folder(folder, "differential-pair").identity == load_detector("differential-pair").identity


def test_damaged_weights_are_refused(folder):
    (folder / "weights.npz").write_bytes(pack({"centre": np.zeros(128)}))
    with pytest.raises(ModelError, match="damaged"):
        load_folder(folder)
    with pytest.raises(ModelError, match="plain arrays"):
        unpack(b"not an archive")
