"""The settings of one morph."""

from dataclasses import dataclass
from typing import Literal, get_args

from bonaface.errors import UsageError

Warp = Literal["none", "delaunay", "tps", "mls"]
Density = Literal["sparse", "medium", "dense"]
Splice = Literal["none", "feathered", "poisson"]
Space = Literal["pixel", "latent"]
Part = Literal["eyes", "nose", "nostrils", "mouth", "hair"]
Finish = Literal["sharpen", "smooth", "equalise"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    """The first contributor lends the frame and whatever is kept; the weights are the second's share."""

    warp: Warp = "delaunay"
    shape: float = 0.5
    colour: float = 0.5
    landmarks: Density = "medium"
    jitter: float = 0.0
    """Random landmark error, as a fraction of the distance between the eyes."""
    refine: bool = False
    """Follow the warp with optical flow, which removes most double edges as a careful forger would."""
    match_colour: bool = True
    space: Space = "pixel"
    """Where the two faces are mixed. "latent" is an autoencoder's, and needs the `train` extra."""
    splice: Splice = "feathered"
    keep: tuple[Part, ...] = ()
    only: tuple[Part, ...] = ()
    """Morph just these parts: a partial morph."""
    finish: tuple[Finish, ...] = ()

    def __post_init__(self) -> None:
        for name, limit in (("shape", 1), ("colour", 1), ("jitter", 0.1)):
            if not 0 <= getattr(self, name) <= limit:
                raise UsageError(f"The {name} must lie between 0 and {limit}, not {getattr(self, name)}.")
        require_among("warp", [self.warp], Warp)
        require_among("landmark density", [self.landmarks], Density)
        require_among("space", [self.space], Space)
        require_among("splice", [self.splice], Splice)
        require_among("part", [*self.keep, *self.only], Part)
        require_among("finish", [*self.finish], Finish)


def require_among(name: str, values: list[str], choices: object) -> None:
    for value in values:
        if value not in get_args(choices):
            raise UsageError(f"'{value}' is not a {name}: choose from {', '.join(get_args(choices))}.")


FAMILIES = {
    "blend": Recipe(warp="none", splice="none", match_colour=False),
    "whole": Recipe(landmarks="sparse", splice="none", match_colour=False),
    "spliced": Recipe(),
    "tps": Recipe(warp="tps", landmarks="dense", keep=("mouth",)),
    "careful": Recipe(warp="mls", landmarks="dense", splice="poisson", keep=("nostrils", "mouth")),
    "partial": Recipe(only=("eyes", "nose")),
    "latent": Recipe(space="latent"),
}
