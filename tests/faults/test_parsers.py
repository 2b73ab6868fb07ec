"""Whatever the bytes, each of our parsers gives a value or one of our errors."""

import os
import random
from collections import Counter
from io import BytesIO

import pytest
from PIL import Image

from benchmarks.samples import dg2_2005, dg2_2019, encode, encode_video
from bonaface.batch import Output
from bonaface.batch.result_file import open_output
from bonaface.datasets import read_manifest
from bonaface.datasets.scores import read_scores
from bonaface.detectors.morph.detector import MorphCard
from bonaface.errors import BonafaceError
from bonaface.media import read_photo
from bonaface.media.containers import is_cut_off
from bonaface.models.card import CARD_FILE, SHIPPED
from bonaface.profiles import Profile, SiteThreshold, load_profile
from bonaface.synthesis.points import read_points
from tests.faults.fuzz import EXTREMES, mutate

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

ROUNDS = int(os.environ.get("BONAFACE_FUZZ_ROUNDS", 300))
TEXT = (
    b'"',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\0",
    b"\\",
    b"-",
    b"1e999",
    b"nan",
    b"[" * 3000,
    "é٣".encode(),
)
JPEG = encode(Image.new("L", (8, 8)), "JPEG", optimize=True)
TABLE = b'path,label,species,subject,score\na.jpg,bona_fide,,1,0.25\n"b,c.jpg",attack,print,2,7.5e-1\n'


def fuzz(parse, content, pieces=EXTREMES, rounds=ROUNDS):
    """Return how many of the mutations were read and refused."""
    parse(content)
    tally = Counter()
    for number in range(rounds):
        mutated = mutate(content, random.Random(number), pieces)
        try:
            parse(mutated)
            tally["read"] += 1
        except BonafaceError:
            tally["refused"] += 1
        except Exception as error:
            error.add_note(repr(mutated[:600]))
            raise
    return tally


def through(path, read):
    def parse(content):
        path.write_bytes(content)
        return read(path)

    return parse


@pytest.mark.parametrize("wrap", [dg2_2005, dg2_2019])
def test_chip_files(wrap):
    assert fuzz(read_photo, wrap(JPEG), rounds=3 * ROUNDS).keys() == {"read", "refused"}


@pytest.mark.parametrize(("kind", "container"), [("mp4", "mov"), ("avi", "avi"), ("webm", "matroska")])
def test_video_containers(kind, container):
    answers = set()
    fuzz(
        lambda content: answers.add(is_cut_off(BytesIO(content), container)),
        encode_video([Image.new("RGB", (32, 32))] * 6, kind),
    )
    assert answers == {True, False}


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [
        ("manifest.csv", TABLE, read_manifest),
        ("scores.csv", TABLE, read_scores),
        ("scores.txt", b"1 1 a.jpg 0.5\n1 attack b.jpg -2\n", read_scores),
        ("points.csv", b"x,y\n1,2\n50,4\n30,60\n", lambda path: read_points(path, (64, 64))),
        ("points.tem", b"3\n1 2\n50 4\n30 60\n0\n", lambda path: read_points(path, (64, 64))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tables(name, content, read, tmp_path):
    assert fuzz(through(tmp_path / name, read), content, TEXT).keys() == {"read", "refused"}


def test_model_cards(tmp_path):
    parse = through(tmp_path / CARD_FILE, lambda path: MorphCard.read(path).identity)
    assert fuzz(parse, (SHIPPED / "morph" / CARD_FILE).read_bytes(), TEXT).keys() == {"read", "refused"}


def test_profiles(tmp_path):
    threshold = SiteThreshold(model="morph@1", threshold=0.5, false_alarm_rate=0.01, chosen_on="a week")
    content = Profile(thresholds=(threshold,), matcher="matcher").model_dump_json().encode()
    assert fuzz(through(tmp_path / "site.json", load_profile), content, TEXT).keys() == {"read", "refused"}


def test_journals(tmp_path):
    output = Output(tmp_path / "out.csv", {"model": "a"}, ["path", "reasons"], [str(tmp_path)])
    record = {"path": "a.jpg", "reasons": ["A.", "B."]}

    def resume(_):
        with open_output(output) as file:
            if file.fingerprint("key"):
                assert file.recall("key") == record
            else:
                file.add("key", record, b"fingerprint")

    resume(None)
    written = output.path.read_bytes()

    def parse(content):
        output.path.write_bytes(written)
        through(output.journal, resume)(content)

    assert fuzz(parse, output.journal.read_bytes(), TEXT).keys() == {"read", "refused"}
