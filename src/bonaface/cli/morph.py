"""`bonaface morph` and `bonaface synthesize`: morphs to test and train on."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bonaface.cli.options import Seed
from bonaface.errors import UsageError

if TYPE_CHECKING:
    from bonaface.synthesis.delivery import Delivery
    from bonaface.synthesis.recipe import Recipe

_FAMILIES = "blend, whole, spliced, tps, careful, partial or latent; the options below adjust it"
_PARTS = "eyes, nose, nostrils, mouth or hair. Repeatable"
_FORMATS = {".jpg": "jpg", ".jpeg": "jpg", ".jp2": "jp2", ".png": "png"}

Warp = Annotated[str | None, typer.Option(help="none, delaunay, tps or mls.")]
Shape = Annotated[float | None, typer.Option(help="The second face's share of the shape; 0.5 if not given.")]
Colour = Annotated[
    float | None, typer.Option(help="The second face's share of the colour; 0.5 if not given.")
]
Landmarks = Annotated[str | None, typer.Option(help="sparse, medium or dense.")]
Jitter = Annotated[float | None, typer.Option(help="Landmark error, in distances between the eyes.")]
Refine = Annotated[bool | None, typer.Option(help="Remove double edges by optical flow.")]
MatchColour = Annotated[bool | None, typer.Option(help="Give the second face the first one's skin colour.")]
Space = Annotated[str | None, typer.Option(help="Where the faces are mixed: pixel or latent.")]
Splice = Annotated[str | None, typer.Option(help="Into the first photo: none, feathered or poisson.")]
Keep = Annotated[list[str] | None, typer.Option(help=f"Keep from the first face: {_PARTS}.")]
Only = Annotated[list[str] | None, typer.Option(help=f"Morph only: {_PARTS}.")]
Finish = Annotated[list[str] | None, typer.Option(help="sharpen, smooth or equalise. Repeatable.")]
Crop = Annotated[bool, typer.Option(help="Crop to a 413 x 531 passport photo.")]
PrintScan = Annotated[bool, typer.Option("--print-scan", help="Simulate printing and scanning.")]
Kilobytes = Annotated[float | None, typer.Option(help="The largest file size. A chip holds about 15.")]


def register(app: typer.Typer) -> None:
    app.command()(morph)
    app.command()(synthesize)


def morph(
    context: typer.Context,
    first: Annotated[Path, typer.Argument(help="Lends the frame, hair and background.")],
    second: Path,
    out: Annotated[Path, typer.Option(help="A .jpg, .jp2 or .png file.")],
    points: Annotated[
        tuple[Path, Path] | None, typer.Option(help="Each photo's .tem or CSV landmarks.")
    ] = None,
    family: Annotated[str, typer.Option(help=f"{_FAMILIES}.")] = "spliced",
    warp: Warp = None,
    shape: Shape = None,
    colour: Colour = None,
    landmarks: Landmarks = None,
    jitter: Jitter = None,
    refine: Refine = None,
    match_colour: MatchColour = None,
    space: Space = None,
    splice: Splice = None,
    keep: Keep = None,
    only: Only = None,
    finish: Finish = None,
    crop: Crop = False,
    print_scan: PrintScan = False,
    kilobytes: Kilobytes = None,
    seed: Seed = 0,
) -> None:
    """Make one test morph of two photos."""
    from bonaface.files import check_output, write_atomically
    from bonaface.synthesis.delivery import is_synthetic
    from bonaface.synthesis.single import morph_files

    check_output(out, suffixes=_FORMATS, apart_from=(first, second), replaces=is_synthetic, kind="a morph")
    recipe, delivery = _recipe(family, context), _delivery(_FORMATS[out.suffix.lower()], context)
    write_atomically(out, morph_files((first, second), recipe, delivery, point_files=points, seed=seed))
    typer.echo(f"Wrote {out}", err=True)


def synthesize(
    context: typer.Context,
    source: Annotated[
        Path, typer.Argument(help="A manifest, or a folder with a photo or subfolder per person.")
    ],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    count: Annotated[
        int | None, typer.Option(min=1, help="Morphs per family; one per photo if not given.")
    ] = None,
    look_alikes: Annotated[
        bool, typer.Option("--look-alikes/--random", help="How partners are chosen.")
    ] = False,
    within: Annotated[
        list[str] | None, typer.Option(help="A column that partners share. Repeatable.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Use only the rows of this split.")] = None,
    family: Annotated[
        list[str] | None, typer.Option(help=f"{_FAMILIES}. Repeatable; spliced if not given.")
    ] = None,
    warp: Warp = None,
    shape: Shape = None,
    colour: Colour = None,
    landmarks: Landmarks = None,
    jitter: Jitter = None,
    refine: Refine = None,
    match_colour: MatchColour = None,
    space: Space = None,
    splice: Splice = None,
    keep: Keep = None,
    only: Only = None,
    finish: Finish = None,
    crop: Crop = True,
    print_scan: PrintScan = False,
    file_format: Annotated[str, typer.Option("--format", help="jpg, jp2 or png.")] = "jpg",
    kilobytes: Kilobytes = None,
    seed: Seed = 0,
) -> None:
    """Make a labelled set of real photos and morphs, with its manifest."""
    from bonaface.synthesis import sets

    plan = sets.Plan(
        families={name: _recipe(name, context) for name in family or ["spliced"]},
        delivery=_delivery(file_format, context),
        count=count,
        look_alikes=look_alikes,
        within=tuple(within or ()),
        split=split,
        seed=seed,
    )
    made = sets.synthesize(source, out, plan, _progress)
    for cause in made.left_out:
        typer.echo(f"Left out {cause}", err=True)
    if count and made.morphs < count * len(plan.families):
        typer.echo(f"These photos allow only {made.morphs // len(plan.families)} different pairs.", err=True)
    typer.echo(f"Wrote {made.real} real photos and {made.morphs} morphs, listed in {made.manifest}", err=True)


def _recipe(family: str, context: typer.Context) -> Recipe:
    """The family's recipe, with each option of the same name that was given."""
    from dataclasses import fields, replace

    from bonaface.synthesis.latent import load_autoencoder
    from bonaface.synthesis.recipe import FAMILIES

    if family not in FAMILIES:
        raise UsageError(f"'{family}' is not a family: choose from {', '.join(FAMILIES)}.")
    given = {field.name: context.params[field.name] for field in fields(FAMILIES[family])}
    changes: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in given.items()
        if value not in (None, (), [])
    }
    recipe = replace(FAMILIES[family], **changes)
    if recipe.space == "latent":
        load_autoencoder()  # If it is missing, say so before anything is written.
    return recipe


def _delivery(file_format: Any, context: typer.Context) -> Delivery:
    from bonaface.synthesis.delivery import Delivery

    given = context.params
    return Delivery(
        passport_crop=given["crop"],
        print_scan=given["print_scan"],
        format=file_format,
        kilobytes=given["kilobytes"],
    )


def _progress(items: Sequence[Any], description: str) -> Iterable[Any]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, description, console=console, transient=True, disable=not console.is_terminal)
