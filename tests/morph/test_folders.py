import json

import numpy as np
import pytest
from onnx import parser

import bonaface
from bonaface.detectors import load_detector
from bonaface.detectors.morph.detector import MorphCard, MorphDetector
from bonaface.errors import UsageError
from bonaface.face import Portrait, mesh
from bonaface.models.card import CARD_FILE, SHIPPED, sha256

CARD = json.loads((SHIPPED / "morph" / CARD_FILE).read_text())


def network(weights):
    """A logit for each cell of 16 pixels, from its brightest values."""
    text = f"""<ir_version: 8, opset_import: ["": 18]>
        cells (float[1, 3, H, W] input) => (float[1, 1, h, w] output)
        <float[1, 3, 1, 1] mix = {{{weights}}}> {{
            brightest = MaxPool <kernel_shape = [16, 16], strides = [16, 16]> (input)
            output = Conv(brightest, mix)
        }}"""
    return parser.parse_model(text).SerializeToString()


def test_a_folder_of_the_first_release_scores_as_it_did(tmp_path):
    files = {"resnet.onnx": network("3, -2, 1"), "convnext.onnx": network("-1, 0.5, 2")}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    card = {
        "format_version": 1,
        "name": "morph",
        "task": "morph",
        "method": "patch-networks",
        "threshold": 0.7,
        "false_alarm_rate": 0.01,
        "chosen_on": "199 validation portraits",
        "trained_on": "14,000 landmark morphs",
        "licence": "unspecified",
        "files": {name: sha256(content) for name, content in files.items()},
        "sizes": {"resnet.onnx": [[256, 320]], "convnext.onnx": [[176, 224]]},
    }
    (tmp_path / CARD_FILE).write_text(json.dumps(card))
    landmarks = np.zeros((478, 3), np.float32)
    landmarks[mesh.LEFT_CORNERS], landmarks[mesh.RIGHT_CORNERS] = (150, 200, 0), (250, 205, 0)
    portrait = Portrait(np.random.default_rng(0).integers(256, size=(450, 400, 3), dtype=np.uint8), landmarks)
    detector = load_detector(tmp_path)
    assert (detector.score(portrait), detector.threshold) == pytest.approx((0.77415, 0.7), abs=1e-4)
    assert detector.describe(portrait, 0.9).count(".") == 1  # It has no genuine scores to compare with.


@pytest.mark.parametrize(
    ("threshold", "doubted"), [(0.8, [0.6, 0.7]), (0.65, [0.6]), (0.5, []), (0.9, [0.8, 0.85])]
)
def test_the_doubtful_band_follows_a_site_threshold_upwards_only(threshold, doubted):
    card = MorphCard.model_validate(CARD | {"threshold": 0.8, "doubtful_from": 0.6})
    detector = MorphDetector(card, dict.fromkeys(card.sizes, network("1, 1, 1")))
    scores = (0, 0.4, 0.59, 0.6, 0.7, 0.8, 0.85, 0.9, 1)
    assert [each for each in scores if detector.doubts(each, threshold)] == doubted


@pytest.mark.parametrize(
    "sizes", [{}, {"resnet.onnx": []}, {"resnet.onnx": [[0, 320]]}, {"resnet.onnx": [[10**5, 320]]}]
)
def test_impossible_sizes_are_refused(tmp_path, hopper, sizes):
    (tmp_path / CARD_FILE).write_text(json.dumps(CARD | {"sizes": sizes}))
    with pytest.raises(UsageError, match="sizes"):
        bonaface.check(hopper, detector=tmp_path)
