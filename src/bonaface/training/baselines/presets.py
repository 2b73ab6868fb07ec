"""The protocols of "Unknown presentation attack detection" (2018). Each tests on an unseen species."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bonaface.datasets import Entry
from bonaface.datasets.layouts import official_layout
from bonaface.errors import UsageError
from bonaface.evaluation.data_sets import open_data_set
from bonaface.training.baselines.protocols import Plan, Rows, leave_species_out, make_plan
from bonaface.training.baselines.settings import Settings

_POOLED = ("CASIA-FASD", "Replay-Attack", "MSU-MFSD")
_PRINTED = ("warped", "cut", "print", "printed_photo")


def preset_plans(root: Path, settings: Settings) -> dict[Path, Plan]:
    """Each model of `settings.preset`, by its folder within the run's."""
    family, _, variant = str(settings.preset).partition("-")
    within = replace(settings, protocol="within")
    if family == "oulu":
        return dict(_oulu(root, variant, within))
    if family == "pooled" and variant in ("intra", "inter"):
        return dict(_pooled(_pooled_sets(root), within, across=variant == "inter"))
    raise UsageError(f"There is no preset {settings.preset!r}.")


def _oulu(root: Path, protocol: str, settings: Settings) -> Iterator[tuple[Path, Plan]]:
    """The official lists, with prints to learn from and replays to test on, and the other way round."""
    for fold in "123456" if protocol in ("3", "4") else [""]:
        rows = list(open_data_set(root, protocol=f"{protocol}.{fold}".rstrip(".")))
        for species, plan in leave_species_out(make_plan(rows, settings)).items():
            yield Path(fold and f"fold-{fold}", f"without-{species}"), plan


def _pooled(sets: dict[str, Rows], settings: Settings, *, across: bool) -> Iterator[tuple[Path, Plan]]:
    """Each species of each set is tested in turn, on that set's test people."""
    for name, rows in sets.items():
        for species, plan in leave_species_out(make_plan(rows, settings)).items():
            if across:
                unknown = _medium(species)
                others = [
                    row for other in sets if other != name for row in sets[other] if row.split != "test"
                ]
                known = [row for row in others if not (row.is_attack and _medium(row.species) == unknown)]
                # Only one of the sets has validation people, so the threshold comes from folds of all.
                plan = make_plan(
                    [replace(row, cells={**row.cells, "split": "train"}) for row in known],
                    settings,
                    plan.test,
                )
            yield Path(name.lower(), f"without-{species}"), plan


def _medium(species: str) -> str:
    return "paper" if species in _PRINTED else "digital_photo" if species == "digital_photo" else "video"


def _pooled_sets(root: Path) -> dict[str, Rows]:
    folders = sorted(each for each in root.iterdir() if each.is_dir()) if root.is_dir() else []
    found = dict(filter(None, map(official_layout, folders)))
    if missing := [name for name in _POOLED if name not in found]:
        raise UsageError(
            f"This preset needs a folder with {', '.join(_POOLED)} in it, each in a folder of its own and as "
            f"distributed. {root} lacks {' and '.join(missing)}."
        )
    return {name: [_in_pool(row, name) for row in found[name]] for name in _POOLED}


def _in_pool(row: Entry, data_set: str) -> Entry:
    """The sets number their people alike. Replay-Attack's screens go by what they show, not by their make."""
    species, subject = row.species, f"{data_set} {row.subject}"
    if species in ("mobile", "highdef"):
        species = "digital_photo" if "_photo_" in row.path.name else "video"
    return replace(row, species=species, subject=subject, cells={**row.cells, "subject": subject})
