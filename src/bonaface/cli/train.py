"""`bonaface train` and `bonaface explain`: the literature's detectors, on your data."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from bonaface.cli.batches import IgnoreColumn
from bonaface.cli.figures import rate, tell
from bonaface.cli.options import Seed
from bonaface.errors import require, require_analysis
from bonaface.files import check_output
from bonaface.terminal import printable


class Protocol(StrEnum):
    WITHIN = "within"
    ACROSS = "across"
    SPECIES = "leave-one-species-out"


class Preset(StrEnum):
    POOLED_INTRA = "pooled-intra"
    POOLED_INTER = "pooled-inter"
    OULU_1 = "oulu-1"
    OULU_2 = "oulu-2"
    OULU_3 = "oulu-3"
    OULU_4 = "oulu-4"


class Task(StrEnum):
    MORPH = "morph"
    LIVENESS = "liveness"


def register(app: typer.Typer) -> None:
    app.command()(train)
    app.command()(explain)


def _list_methods(wanted: bool) -> None:
    if wanted:
        from bonaface.detectors.baselines import METHODS

        for name, method in METHODS.items():
            needs = ", needs the 'train' extra" if method.needs_torch else ""
            typer.echo(f"{name} ({method.task}{needs})\n  {method.reference}\n  Ours: {method.difference}")
        typer.echo("ensemble\n  Any of these, weighted on validation data: name each with --member.")
        raise typer.Exit


def train(
    method: Annotated[str, typer.Argument(help="Such as lbp-svm, finetune or ensemble; --list shows all.")],
    manifest: Annotated[
        Path, typer.Argument(help="A CSV with path, label and subject, or a folder as for score.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder. Run again to resume.")],
    protocol: Annotated[Protocol | None, typer.Option(help="Also test, on people not learnt from.")] = None,
    test: Annotated[Path | None, typer.Option(metavar="MANIFEST", help="Test on another data set.")] = None,
    add: Annotated[
        list[Path] | None, typer.Option(metavar="MANIFEST", help="More rows, such as flagged captures.")
    ] = None,
    preset: Annotated[
        Preset | None,
        typer.Option(help="A published protocol for unknown attacks; MANIFEST is the data's folder."),
    ] = None,
    ignore_column: IgnoreColumn = None,
    allow_shared_people: Annotated[
        bool, typer.Option("--allow-shared-people", help="Keep a given split even if people recur in it.")
    ] = False,
    task: Annotated[Task | None, typer.Option(help="What the attacks are, if not the method's own.")] = None,
    false_alarm_rate: Annotated[
        float, typer.Option(parser=rate, metavar="RATE", help="What the threshold is chosen for, such as 1%.")
    ] = 0.01,
    member: Annotated[list[str] | None, typer.Option(metavar="METHOD", help="For ensemble; repeat.")] = None,
    backbone: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|DIR", help="From timm: one for finetune, two for procrc."),
    ] = None,
    layers: Annotated[int, typer.Option(min=0, help="For finetune: how many last layers to tune.")] = 20,
    epochs: Annotated[int, typer.Option(min=1, help="For finetune and demorph-autoencoder.")] = 10,
    learning_rate: Annotated[float, typer.Option(help="For finetune and demorph-autoencoder.")] = 1e-3,
    partial_morphs: Annotated[
        bool, typer.Option("--partial-morphs", help="For finetune: add morphs of some face parts only.")
    ] = False,
    adversarial: Annotated[
        bool, typer.Option("--adversarial", help="For demorph-autoencoder: add an adversarial loss.")
    ] = False,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep features for later runs.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes that measure the photos.")] = None,
    seed: Seed = 0,
    _list: Annotated[
        bool, typer.Option("--list", callback=_list_methods, is_eager=True, help="Show the methods.")
    ] = False,
) -> None:
    """Train a published detector, for score --detector DIR and check --detector DIR."""
    require_analysis()
    from bonaface.training import baselines
    from bonaface.training.baselines.score_files import summary

    settings = baselines.Settings(
        protocol=cast(Any, protocol and protocol.value),
        test=test,
        add=tuple(add or ()),
        preset=cast(Any, preset and preset.value),
        ignore_columns=tuple(ignore_column or ()),
        allow_shared_people=allow_shared_people,
        task=cast(Any, task and task.value),
        false_alarm_rate=false_alarm_rate,
        seed=seed,
        members=tuple(member or ()),
        network=baselines.NetworkSettings(
            backbones=tuple(backbone or ()),
            layers=layers,
            epochs=epochs,
            learning_rate=learning_rate,
            partial_morphs=partial_morphs,
            adversarial=adversarial,
        ),
        cache=cache,
        workers=workers,
    )
    for folder in baselines.train(method, manifest, out, settings):
        for line in summary(folder):
            typer.echo(printable(line))


def explain(
    detector: Annotated[Path, typer.Argument(help="A folder from train finetune or train resnet50.")],
    photos: Annotated[list[Path], typer.Argument()],
    out: Annotated[Path, typer.Option(metavar="FILE.png", help="The picture to write. It shows the faces.")],
) -> None:
    """Show what a network that you trained looks at, by Grad-CAM and layer-wise relevance propagation."""
    check_output(out, suffixes=[".png"], apart_from=photos, replaces=_is_explanation, kind="from 'explain'")
    require("torch", "timm", "captum", "zennit", extra="train")
    from bonaface.training.baselines.attribution import draw_explanations

    draw_explanations(detector, photos, out)
    tell(f"Wrote {out}.")


def _is_explanation(path: Path) -> bool:
    """Matplotlib names itself at the start of each PNG that it draws, and no camera does."""
    with path.open("rb") as file:
        return b"Matplotlib" in file.read(200)
