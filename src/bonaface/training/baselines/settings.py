"""What a training run can be told."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bonaface.detectors.baselines.methods import DEMORPHER, ENSEMBLE, METHODS
from bonaface.errors import UsageError, require
from bonaface.models.card import Task

Protocol = Literal["within", "across", "leave-one-species-out"]
Preset = Literal["pooled-intra", "pooled-inter", "oulu-1", "oulu-2", "oulu-3", "oulu-4"]

_BACKBONES = ("resnet18.a1_in1k", "efficientnet_b0.ra_in1k")
_READ_BY = {
    **dict.fromkeys(("layers", "partial_morphs"), ("finetune",)),
    **dict.fromkeys(("epochs", "learning_rate", "decay"), ("finetune", DEMORPHER)),
    "adversarial": (DEMORPHER,),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class NetworkSettings:
    """For `finetune`. `demorph-autoencoder` reads the schedule, and `procrc` reads `backbones` alone."""

    backbones: tuple[str, ...] = ()
    layers: int = 20
    """How many of the backbone's last layers with weights are tuned."""
    epochs: int = 10
    learning_rate: float = 1e-3
    decay: bool = True
    """Lower the learning rate from epoch to epoch, along half a cosine."""
    partial_morphs: bool = False
    adversarial: bool = False
    """For `demorph-autoencoder`: also learn to fool a second network that looks for restored faces."""

    def for_method(self, name: str) -> NetworkSettings:
        if name == "resnet50":
            return NetworkSettings(backbones=("resnet50.tv_in1k",), learning_rate=1e-4, decay=False)
        if name == "procrc":
            return NetworkSettings(backbones=self.backbones or _BACKBONES)
        if name == DEMORPHER:
            return replace(self, backbones=(), layers=0, partial_morphs=False)
        return replace(self, backbones=(self.backbones or _BACKBONES)[:1], adversarial=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    protocol: Protocol | None = None
    """With None there is no test: every row that is not marked as one is used."""
    test: Path | None = None
    """The other data set of the protocol "across"."""
    add: tuple[Path, ...] = ()
    """Further manifests to learn from, such as captures that were flagged and then labelled."""
    preset: Preset | None = None
    """One of the unknown-attack paper's protocols, on data sets in their official layouts."""
    ignore_columns: tuple[str, ...] = ()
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
    if settings.preset:
        if settings.protocol or settings.test or settings.add or settings.task not in (None, "liveness"):
            raise UsageError("A preset sets the protocol, the task and the data: leave those options out.")
        settings = replace(settings, task="liveness")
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
    for setting, methods in _READ_BY.items():
        if getattr(network, setting) != getattr(NetworkSettings(), setting) and not {*names} & {*methods}:
            raise UsageError(
                f"--{setting.replace('_', '-')} is for the method {' or '.join(map(repr, methods))}."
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
