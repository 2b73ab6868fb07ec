import pytest

from bonaface.datasets import read_manifest


@pytest.fixture(scope="session")
def london(data):
    """The path of a London photo, as in `london("025_neutral")` or `london("025_099", "opencv")`."""
    return lambda name, folder="bona_fide": data / "london" / folder / f"{name}.jpg"


@pytest.fixture(scope="session")
def mated(data):
    """Pairs of photos of one person from different sittings, outside the test split."""
    entries = read_manifest(data / "portraits" / "mated_pairs.csv")
    return [entry for entry in entries if entry.cells["split"] != "test"]
