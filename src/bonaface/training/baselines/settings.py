"""What a training run can be told."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bonaface.detectors.baselines.methods import ENSEMBLE, METHODS
from bonaface.errors import UsageError, require
from bonaface.models.card import Task

Protocol = Literal["within", "across", "leave-one-species-out"]

_BACKBONES = ("resnet18.a1_in1k", "efficientnet_b0.ra_in1k")


@dataclass(frozen=True, slots=True, kw_only=True)
class NetworkSettings:
    """For `finetune`; `procrc` reads `backbones` alone, and `resnet50` is a fixed recipe."""

    backbones: tuple[str, ...] = ()
    layers: int = 20
    """How many of the backbone's last layers with weights are tuned."""
    epochs: int = 10
    learning_rate: float = 1e-3
    decay: bool = True
    """Lower the learning rate from epoch to epoch, along half a cosine."""
    partial_morphs: bool = False

    def for_method(self, name: str) -> "NetworkSettings":
        if name == "resnet50":
            return NetworkSettings(backbones=("resnet50.tv_in1k",), learning_rate=1e-4, decay=False)
        if name == "procrc":
            return NetworkSettings(backbones=self.backbones or _BACKBONES)
        return replace(self, backbones=(self.backbones or _BACKBONES)[:1])


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    protocol: Protocol | None = None
    """With None there is no test: every row that is not marked as one is used."""
    test: Path | None = None
    """The other data set of the protocol "across"."""
    add: tuple[Path, ...] = ()
    """Further manifests to learn from, such as captures that were flagged and then labelled."""
    allow_shared_people: bool = False
    task: Task | None = None
    false_alarm_rate: float = 0.01
    seed: int = 0
    members: tuple[str, ...] = ()
    network: NetworkSettings = NetworkSettings()
    cache: Path | None = None
    """Where features are kept for later runs. By default they are deleted when the run ends."""
    workers: int | None = None


def check_settings(method: str, settings: Settings) -> Settings:
    """Fill in what follows from the rest, and refuse what would be ignored."""
    if settings.members and method != ENSEMBLE:
        raise UsageError("--member is for the method 'ensemble'.")
    members = tuple(dict.fromkeys(settings.members)) or _classical(settings.task or "morph")
    names = members if method == ENSEMBLE else (method,)
    for name in names:
        if name not in METHODS:
            choices = ", ".join([*METHODS, ENSEMBLE] if name == method else METHODS)
            raise UsageError(f"'{name}' is not a method to train here. Choose from: {choices}.")
    tasks = {METHODS[name].task for name in names}
    if "liveness" in tasks and len(tasks) > 1 and not settings.task:
        raise UsageError("These members were made for different attacks: say which with --task.")
    protocol = settings.protocol or ("across" if settings.test else None)
    if (protocol == "across" and not settings.test) or (protocol == "within" and settings.test):
        raise UsageError("The protocol 'across' needs --test MANIFEST, and 'within' takes none.")
    if not 0 < settings.false_alarm_rate < 1:
        raise UsageError("The false-alarm rate is a fraction between 0 and 1, such as 0.01.")
    _check_network(names, settings.network)
    return replace(settings, protocol=protocol, members=members if method == ENSEMBLE else ())


def task_of(method: str, settings: Settings) -> Task:
    """The kind of attack that the trained model is for."""
    tasks = [METHODS[name].task for name in (settings.members if method == ENSEMBLE else [method])]
    return "differential" if "differential" in tasks else settings.task or tasks[0]


def _classical(task: Task) -> tuple[str, ...]:
    return tuple(name for name, method in METHODS.items() if method.task == task and not method.needs_torch)


def _check_network(names: tuple[str, ...], network: NetworkSettings) -> None:
    if "finetune" not in names and replace(network, backbones=()) != NetworkSettings():
        raise UsageError(
            "--layers, --epochs, --learning-rate and --partial-morphs are for the method 'finetune'."
        )
    wanted = 2 if "procrc" in names else 1 if "finetune" in names else 0
    if len(network.backbones) not in (0, wanted):
        raise UsageError(
            "Give --backbone once for 'finetune' and twice for 'procrc'. No other method takes it."
        )
    if not 0 < network.learning_rate <= 1:
        raise UsageError("The learning rate must be above 0 and at most 1.")
    if any(METHODS[name].needs_torch for name in names):
        require("torch", "timm", extra="train")
