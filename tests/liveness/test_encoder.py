from pathlib import Path

import cv2
import numpy as np

import bonaface
from bonaface.detectors.appearance import encoder
from bonaface.detectors.appearance.encoder_conversion import convert
from bonaface.models.catalogue import IMAGE_ENCODER
from bonaface.models.runtime import OnnxModel
from bonaface.models.store import read_weights


def test_the_int8_graph_agrees_with_the_published_model(hopper):
    """The reference is from transformers' SiglipVisionModel, in float32."""
    network = OnnxModel(convert(read_weights(IMAGE_ENCODER), size=(224, 224), taps=()), "test")
    embedding = network(cv2.resize(hopper, (224, 224), interpolation=cv2.INTER_AREA).astype(np.float32))[
        0
    ].ravel()
    reference = np.load(Path(__file__).with_name("hopper_embedding.npy"))
    assert embedding @ reference / np.linalg.norm(embedding) > 0.99


def test_a_frame_is_encoded_once_for_its_score_and_its_heat_map_and_then_forgotten(hopper, monkeypatch):
    network, calls = encoder.load_encoder(), []
    monkeypatch.setattr(encoder, "load_encoder", lambda: lambda view: calls.append(1) or network(view))
    kept = len(encoder._encodings)
    assert bonaface.liveness(hopper, explain=True).evidence is not None
    assert (len(calls), len(encoder._encodings) <= kept) == (1, True)
