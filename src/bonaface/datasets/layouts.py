"""The official layouts of public presentation attack data sets, read as manifests."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from bonaface.datasets.manifests import Entry
from bonaface.datasets.tables import text_lines
from bonaface.errors import TableError, UsageError
from bonaface.results import Decision

COLUMNS = ("path", "label", "species", "subject", "split", "camera")

_OULU_SPECIES = {"1": "", "2": "print", "3": "print", "4": "replay", "5": "replay"}
_CASIA_VIDEOS = {"": "1 2 HR_1", "warped": "3 4 HR_2", "cut": "5 6 HR_3", "replay": "7 8 HR_4"}
_ROSE_SPECIES = {"G": "", "P": "print", "V": "replay", "M": "mask"}
_ROSE_NAME = r"(G|P[sq]|V[lm]|M[cful])_[^_]+_([^_]+)_.+"
_ROSE_LAST_IN_TRAINING = 12


def official_layout(root: Path, protocol: str | None = None) -> tuple[str, list[Entry]] | None:
    """The name and entries of the data set in `root`, if it is a known one. Only OULU-NPU has protocols."""
    if any(root.glob("*_files/?_?_??_?.avi")) or (root / "Protocols" / "Protocol_1").is_dir():
        return "OULU-NPU", list(_oulu_protocol(root, protocol) if protocol else _oulu(root))
    if protocol:
        raise UsageError(f"--protocol is for OULU-NPU, and {root} does not have its layout.")
    layouts: tuple[tuple[str, bool, Callable[[Path], Iterator[Entry]]], ...] = (
        ("NUAA", any(root.glob("client_t*_raw.txt")), _nuaa),
        ("Replay-Attack", any(root.glob("*/real/client*.mov")), _replay_attack),
        ("CASIA-FASD", any(root.glob("t*_release/*/*.avi")), _casia),
        ("MSU-MFSD", any(root.glob("scene01/*/*_client*")), _msu),
        ("ROSE-Youtu", any(re.fullmatch(_ROSE_NAME, path.stem) for path in root.glob("[0-9]*/*.mp4")), _rose),
    )
    return next(((name, list(read(root))) for name, found, read in layouts if found), None)


def _nuaa(root: Path) -> Iterator[Entry]:
    for split in ("train", "test"):
        for kind, species in (("Client", ""), ("Imposter", "print")):
            for line in text_lines(root / f"{kind.lower()}_{split}_raw.txt"):
                path = root.joinpath(f"{kind}Raw", *re.split(r"[\\/]+", line)[-2:])
                yield _entry(root, path, species, path.parent.name, split)


def _oulu(root: Path) -> Iterator[Entry]:
    for split in ("Train", "Dev", "Test"):
        for path in _videos(root, f"{split}_files/*"):
            yield _oulu_entry(root, path, split)


def _oulu_protocol(root: Path, protocol: str) -> Iterator[Entry]:
    if not re.fullmatch(r"[12]|[34]\.[1-6]", protocol):
        raise UsageError(f"OULU-NPU has no protocol {protocol!r}: give 1, 2, 3.1 to 3.6 or 4.1 to 4.6.")
    number, _, fold = protocol.partition(".")
    for split in ("Train", "Dev", "Test"):
        listing = root / "Protocols" / f"Protocol_{number}" / f"{split}{fold and '_'}{fold}.txt"
        # The lists' own labels differ between splits, while a file's name always says what it is.
        for line in text_lines(listing):
            name = line.rpartition(",")[2].strip()
            yield _oulu_entry(root, root / f"{split}_files" / f"{name}.avi", split)


def _oulu_entry(root: Path, path: Path, split: str) -> Entry:
    phone, user, kind = _parts(path, r"(\d)_\d_(\d\d)_([1-5])")
    return _entry(root, path, _OULU_SPECIES[kind], user, split.lower(), phone)


def _replay_attack(root: Path) -> Iterator[Entry]:
    for folder, split in (("train", "train"), ("devel", "dev"), ("test", "test")):
        for path in _videos(root, f"{folder}/real/*"):
            yield _entry(root, path, "", _parts(path, r"client(\d+)_.+")[0], split)
        for path in _videos(root, f"{folder}/attack/*/*"):
            species, client = _parts(path, r"attack_(print|mobile|highdef)_client(\d+)_.+")
            yield _entry(root, path, species, client, split)


def _casia(root: Path) -> Iterator[Entry]:
    species = {name: kind for kind, names in _CASIA_VIDEOS.items() for name in names.split()}
    for split in ("train", "test"):
        for path in _videos(root, f"{split}_release/*/*"):
            (name,) = _parts(path, r"([1-8]|HR_[1-4])")
            # The folders' numbers start again in the test split, for other people.
            yield _entry(root, path, species[name], f"{split}_{path.parent.name}", split)


def _msu(root: Path) -> Iterator[Entry]:
    lists = {split: text_lines(root / f"{split}_sub_list.txt") for split in ("train", "test")}
    splits = {client.lstrip("0"): split for split, clients in lists.items() for client in clients}
    for path in _videos(root, "scene01/real/*"):
        client, camera = _parts(path, r"real_client(\d+)_([a-z]+)_SD_scene01")
        yield _entry(root, path, "", client, splits.get(client.lstrip("0"), ""), camera)
    for path in _videos(root, "scene01/attack/*"):
        client, camera, species = _parts(path, r"attack_client(\d+)_([a-z]+)_SD_(\w+)_scene01")
        yield _entry(root, path, species, client, splits.get(client.lstrip("0"), ""), camera)


def _rose(root: Path) -> Iterator[Entry]:
    for path in _videos(root, "[0-9]*/*"):
        kind, camera = _parts(path, _ROSE_NAME)
        subject = path.parent.name
        in_training = subject.isdecimal() and int(subject) <= _ROSE_LAST_IN_TRAINING
        yield _entry(root, path, _ROSE_SPECIES[kind[0]], subject, "train" if in_training else "test", camera)


def _videos(root: Path, pattern: str) -> list[Path]:
    paths = (path for path in root.glob(pattern) if not path.name.startswith("."))
    return sorted(path for path in paths if path.suffix.lower() in (".avi", ".mov", ".mp4"))


def _parts(path: Path, pattern: str) -> tuple[str, ...]:
    if not (found := re.fullmatch(pattern, path.stem)):
        raise TableError(f"{path} is not named as the data set's videos are, so its class is unknown.")
    return found.groups()


def _entry(root: Path, path: Path, species: str, subject: str, split: str, camera: str = "") -> Entry:
    label = Decision.ATTACK if species else Decision.BONA_FIDE
    cells = (path.relative_to(root).as_posix(), label.value, species, subject, split, camera)
    return Entry(path, None, label, species, subject, cells=dict(zip(COLUMNS, cells, strict=True)))
