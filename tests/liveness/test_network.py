from functools import partial

import numpy as np
import pytest

from bonaface.detectors.appearance.network import views_of
from bonaface.models.runtime import OnnxModel
from bonaface.training.liveness.comparison import Sample, mean_eer
from bonaface.training.liveness.examples import Material


def test_training_resumes_and_its_export_gives_the_same_logits(simulator, portraits, tmp_path, monkeypatch):
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    from bonaface.training.liveness import fitting

    create = partial(timm.create_model, pretrained=False)
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained: create(name))
    material = Material(simulator, portraits, portraits[:1], portraits[1:])
    schedule = fitting.Schedule(steps=2, learning_rate=1e-3, batch=4)
    network = fitting.fit(material, schedule, tmp_path / "checkpoint.pt")
    resumed = fitting.fit(None, schedule, tmp_path / "checkpoint.pt")
    views = views_of(portraits[0]).astype(np.float32)
    cells, _ = OnnxModel(fitting.export(resumed), "test")(views)
    assert cells == pytest.approx(network(torch.from_numpy(views))[0].detach().numpy(), abs=0.02)


def test_the_quick_strided_layer_equals_the_plain_one():
    torch = pytest.importorskip("torch")
    pytest.importorskip("timm")
    from bonaface.training.liveness.fitting import _Strided

    layer = torch.nn.Conv2d(4, 4, 5, stride=2, padding=2, groups=4, bias=False)
    maps = torch.linspace(-1, 1, 576).reshape(1, 4, 12, 12).sin()
    assert torch.allclose(_Strided(layer).train()(maps), layer(maps), atol=1e-6)


def test_leaving_a_species_out_costs_only_a_two_class_model():
    rng = np.random.default_rng(0)

    def sample():
        """Each species differs from live captures in a feature of its own."""
        live, *attacks = ({"network": rng.normal(centre, 1, (80, 2))} for centre in ((0, 0), (4, 0), (0, 4)))
        return Sample(live, dict(zip("ab", attacks, strict=True)))

    eer = partial(mean_eer, "network", fitted=sample(), tried=sample())
    assert eer("two-class-svm", leave_out=False) < eer("two-class-svm", leave_out=True)
    assert eer("one-class-svm", leave_out=False) == eer("one-class-svm", leave_out=True) < 0.15
