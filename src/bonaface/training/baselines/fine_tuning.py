"""Fitting the methods that stand on pretrained networks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bonaface.arrays import Floats
from bonaface.detectors.baselines import classifiers
from bonaface.detectors.baselines.classifiers import as_batch
from bonaface.models.card import sha256
from bonaface.models.packing import ARRAYS_FILE, pack
from bonaface.models.runtime import OnnxModel
from bonaface.training.baselines.backbones import Backbone, Classifier, MarginMap
from bonaface.training.baselines.epochs import History, run_epochs
from bonaface.training.baselines.estimators import procrc
from bonaface.training.baselines.feature_store import load_array, save_array
from bonaface.training.baselines.progress import counted
from bonaface.training.baselines.settings import NetworkSettings
from bonaface.training.networks import best_device, export_onnx, fast_precision

_BATCH = 32

type Example = tuple[Path, bool]
"""The file with a photo's `network_view`, and whether it is an attack."""


def fit_procrc(examples: Sequence[Example], settings: NetworkSettings) -> dict[str, bytes]:
    probe = as_batch(load_array(examples[0][0]))
    files = {
        file: export_onnx(Backbone(name), probe)
        for file, name in zip(classifiers.BACKBONE_FILES, settings.backbones, strict=True)
    }
    networks = [OnnxModel(content, name) for name, content in files.items()]
    derived = _derive(
        examples,
        sha256(b"".join(files.values())),
        lambda views: [classifiers.joined_features(networks, view) for view in views],
    )
    features, attack = (
        np.stack(each) for each in zip(*((load_array(a), b) for a, b in derived), strict=True)
    )
    return files | {ARRAYS_FILE: pack(procrc(features, attack))}


def fine_tune(
    train: Sequence[Example],
    validation: Sequence[Example],
    settings: NetworkSettings,
    seed: int,
    checkpoint: Path,
) -> tuple[dict[str, bytes], History]:
    """Tune the backbone's last layers and a new head with Adam. The last epoch's weights are the result."""
    torch.manual_seed(seed)
    network = Classifier(Backbone(settings.backbones[0]))
    probe = as_batch(load_array(train[0][0]))
    tuner = _Tuner(network, network.backbone.freeze_all_but(settings.layers), [kind for _, kind in train])
    train, validation = tuner.run_frozen_blocks(train), tuner.run_frozen_blocks(validation)

    optimiser = torch.optim.Adam([each for each in network.parameters() if each.requires_grad], fused=True)

    def run_epoch(random: np.random.Generator) -> dict[str, float]:
        figures = tuner.run_epoch([train[place] for place in random.permutation(len(train))], optimiser)
        if validation:
            figures |= {f"validation_{name}": value for name, value in tuner.run_epoch(validation).items()}
        return figures

    history = run_epochs(run_epoch, {"network": network}, optimiser, settings, seed, checkpoint)
    files = {
        classifiers.NETWORK_FILE: export_onnx(MarginMap(network), probe),
        classifiers.STATE_FILE: pack(
            {name: values.contiguous().numpy() for name, values in network.state_dict().items()}
        ),
        classifiers.ARCHITECTURE_FILE: network.backbone.architecture.encode(),
    }
    return files, history


class _Tuner:
    def __init__(self, network: Classifier, frozen_blocks: int, attack: Sequence[bool]) -> None:
        self.device = best_device()
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.frozen_blocks = frozen_blocks
        self.class_weights = (1 / torch.bincount(torch.tensor(attack).long())).to(self.device)

    def run_frozen_blocks(self, examples: Sequence[Example]) -> list[Example]:
        """Their output never changes, so it is stored once rather than computed in every epoch."""
        frozen = self.network.backbone.blocks[: self.frozen_blocks].eval()
        weights = b"".join(each.cpu().numpy().tobytes() for each in frozen.state_dict().values())

        def activations(views: list[Floats]) -> Any:
            with torch.no_grad(), fast_precision(self.device):
                return frozen(self._tensor(as_batch(*views))).half().contiguous().cpu().numpy()

        return _derive(examples, sha256(weights + repr(frozen).encode()), activations)

    def run_epoch(
        self, examples: Sequence[Example], optimiser: torch.optim.Optimizer | None = None
    ) -> dict[str, float]:
        self.network.train(optimiser is not None)
        for layer in self.network.modules():
            own = list(layer.parameters(recurse=False))
            if own and not own[0].requires_grad:
                layer.training = False  # A frozen batch norm keeps its statistics too.
        total_loss = right = 0.0
        batches = _batches(examples)
        for batch in counted(batches, "Training" if optimiser else "Validating"):
            values = self._tensor(np.stack([load_array(file) for file, _ in batch]))
            labels = torch.tensor([attack for _, attack in batch], device=self.device).long()
            with torch.set_grad_enabled(optimiser is not None), fast_precision(self.device):
                logits = self.network(values, self.frozen_blocks)
                loss = nn.functional.cross_entropy(logits.float(), labels, self.class_weights)
            if optimiser:
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            total_loss += loss.item() * len(batch)
            right += (logits.argmax(1) == labels).sum().item()
        return {"loss": total_loss / len(examples), "accuracy": right / len(examples)}

    def _tensor(self, values: Floats) -> Tensor:
        return torch.from_numpy(values).to(self.device, torch.float32, memory_format=torch.channels_last)


def _batches(examples: Sequence[Example]) -> list[Sequence[Example]]:
    return [examples[start : start + _BATCH] for start in range(0, len(examples), _BATCH)]


def _derive(
    examples: Sequence[Example], digest: str, function: Callable[[list[Floats]], Sequence[Floats]]
) -> list[Example]:
    """Store `function` of each view beside it, unless an earlier run did."""

    def target(view: Path) -> Path:
        return view.parent / digest[:16] / view.name

    batches = _batches([example for example in examples if not target(example[0]).exists()])
    for batch in counted(batches, "Running the frozen layers"):
        for (view, _), values in zip(batch, function([load_array(view) for view, _ in batch]), strict=True):
            save_array(target(view), values)
    return [(target(view), attack) for view, attack in examples]
