from functools import partial

import numpy as np
import pytest
from PIL import Image

import bonaface
from benchmarks.one_class_accuracy import Sample, mean_eer
from bonaface.detectors.appearance import encoder
from bonaface.detectors.appearance.probe import evidence
from bonaface.errors import UsageError
from bonaface.training.liveness import __main__ as command
from bonaface.training.liveness.fitting import fit


def test_the_probes_follow_the_sentences_and_the_examples_but_not_what_tells_people_apart():
    rng = np.random.default_rng(0)
    person, described, surface = np.eye(6)[[0, 1, 5]]
    is_attack = np.arange(400) % 2 == 1
    features = (
        rng.normal(0, 0.02, (400, 6))
        + rng.normal(0, 1, (400, 1)) * person
        + 0.1 * np.outer(is_attack, surface)
    )
    probes = fit({"live": np.zeros((2, 3)), "print": (person + described)[None, :3]}, features, is_attack)
    usual, other_person, *attacks = evidence(
        probes, np.array([0 * person, person, 0.1 * described, 0.1 * surface])
    )
    assert abs(other_person - usual) < 0.5
    assert min(attacks) - usual > 3


def test_the_command_resumes_and_writes_a_model_that_judges(hopper, astronaut, phone, tmp_path, monkeypatch):
    def encode(portrait):
        """A stand-in that is quick: the view's colours."""
        view = encoder.view_of(portrait)
        colours = np.asarray(Image.fromarray(view).resize((32, 24)), np.float32).ravel() / 255
        encoded.append(portrait)
        return encoder.Encoding(view, colours[:768], colours[None, 768:])

    encoded, rng = [], np.random.default_rng(0)
    sentences = {kind: rng.normal(size=(2, 768)) for kind in ("live", "print")}
    monkeypatch.setattr(encoder, "encode", encode)
    monkeypatch.setattr(command, "embed_sentences", lambda: sentences)
    monkeypatch.setattr(command, "require", lambda *_, extra: None)
    for name, pixels in (("a", hopper), ("b", astronaut), ("c", phone)):
        Image.fromarray(pixels).save(tmp_path / f"{name}.jpg")
    (tmp_path / "people.csv").write_text(
        "path,subject,split\na.jpg,a,train\nb.jpg,b,train\na.jpg,c,validation\n"
    )
    (tmp_path / "real.csv").write_text("path,label\nc.jpg,attack\n")
    train = partial(
        command.train,
        [tmp_path / "people.csv"],
        captures=[tmp_path / "real.csv"],
        live=[tmp_path / "a.jpg"],
        attacks=[tmp_path / "c.jpg"],
        pairs=8,
    )
    train(out=tmp_path / "model")
    card = (tmp_path / "model/model.json").read_text()
    encoded.clear()
    train(out=tmp_path / "model")
    assert (len(encoded), (tmp_path / "model/model.json").read_text()) == (3, card)
    assert "1 real frames" in card
    results = [bonaface.liveness(tmp_path / name, detector=tmp_path / "model") for name in ("a.jpg", "c.jpg")]
    assert sum(result.liveness.score for result in results) == pytest.approx(1)  # The limit lies midway.
    with pytest.raises(UsageError, match="a run of this command"):
        train(out=tmp_path)


def test_leaving_a_species_out_costs_only_a_two_class_model():
    rng = np.random.default_rng(0)

    def sample():
        """Each species differs from live captures in a feature of its own."""
        live, *attacks = ({"network": rng.normal(centre, 1, (80, 2))} for centre in ((0, 0), (4, 0), (0, 4)))
        return Sample(live, dict(zip("ab", attacks, strict=True)))

    eer = partial(mean_eer, "network", fitted=sample(), tried=sample())
    assert eer("two-class-svm", leave_out=False) < eer("two-class-svm", leave_out=True)
    assert eer("one-class-svm", leave_out=False) == eer("one-class-svm", leave_out=True) < 0.15
