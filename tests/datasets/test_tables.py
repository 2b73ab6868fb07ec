import csv
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonaface.datasets import columns, open_table, read_manifest, write_table
from bonaface.datasets.scores import read_score_list, read_score_lists, read_scores
from bonaface.errors import TableError

CLEAN = """path,label,species,subject,score
real/a.jpg,bona_fide,,007,0.25
real/b.jpg,bona_fide,,008,
made/c.jpg,attack,opencv,007,-0.125
made/d.jpg,attack,opencv,009,0.75
"""


def european(text):
    return text.replace(",", ";").replace("0.", "0,")


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": european(CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": "Each path and score, run 2\n\n" + CLEAN,
    "Excel's hint": "sep=;\n" + european(CLEAN),
    "letter case": CLEAN.replace("path,label", "PATH,Label ").replace("bona_fide", "Bona Fide"),
    "backslashes": CLEAN.replace("/", "\\"),
    "other words": CLEAN.replace("bona_fide", "genuine", 1)
    .replace("bona_fide", "live")
    .replace("attack", "spoof"),
    "other columns": CLEAN.replace("path,label,species", "filename,class,attack_type"),
    "flags": CLEAN.replace("label", "is_attack").replace("bona_fide", "0").replace(",attack", ",1"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "n/a": CLEAN.replace("008,", "008,#N/A"),
    "zeros lost": CLEAN.replace("007", "7.0", 1),
    "no last line end": CLEAN.rstrip(),
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(how, save, tmp_path):
    file, entries = read_scores(save(SAVED[how])), read_manifest(save(SAVED[how]))
    np.testing.assert_array_equal(file.scores, [0.25, np.nan, -0.125, 0.75])
    assert file.is_attack.tolist() == [each.is_attack for each in entries] == [False, False, True, True]
    assert file.species.names == (entries[2].species,) == ("opencv",)
    assert file.subject.tolist() == [0, 1, 0, 2]
    assert entries[3].path == tmp_path / "made" / "d.jpg"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("bona_fide", "0").replace("attack", "1"), "line 2: the label '0' is ambiguous"),
        (CLEAN.replace("attack", "maybe"), "line 4: the label 'maybe' is not known"),
        (CLEAN.replace("0.75", "high"), "line 5: the score 'high' is not a finite number"),
        (CLEAN.replace("0.75", "inf"), "not a finite number"),
        (CLEAN.replace("0.75", "0,75"), "line 5: there are 6 cells for 5 columns"),
        (CLEAN.replace("0.75", '"1,750"'), "decimals or thousands"),
        (CLEAN.replace("made/c", '"made/c'), "quote"),
        (CLEAN.replace("species", "Score"), "two columns are named 'score'"),
        (CLEAN.replace("score", "result"), "no 'score' column"),
        (CLEAN.replace("label", "kind"), "no 'label' column"),
        (CLEAN.partition("\n")[0], "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "is empty"),
        ("0.1\n0.2\n", "--lists"),
        ("Scores of run 2\nx\tx\ta\t0.5\nx\ty\tb\t0.1\n", "line 1: .* If it is a title"),
        ("x" * 2**20, "not a table"),
    ],
    ids=range(16),
)
def test_an_unclear_table_names_the_cause(content, cause, save):
    with pytest.raises(TableError, match=cause):
        read_scores(save(content))


@pytest.mark.parametrize(
    "content",
    [
        "label,score,comment\nreal,0.1,\nattack,0,85,\nattack,0.9,",
        "label,score,comment\nreal,0.1,\nattack,0,85,",
        "label,score,Notes\nreal,0.1,\nattack,0,85\n",
        "label,score,comment,\nreal,0.1,,\nattack,0,85,\n",
        "label,score,camera,site\nreal,0.1,a,\nattack,0,85,a,\n",
        'label,score,camera\n"real",0.1,\nattack,0,85,\n',
        "label,quality,score,camera\nreal,0.5,0.1,\nattack,0,85,0.9,\n",
    ],
)
@pytest.mark.parametrize("read", [read_scores, lambda path: list(open_table(path, ["score"]))])
def test_an_unquoted_decimal_comma_never_moves_a_score(content, read, save):
    with pytest.raises(TableError, match="line 3: 0,85 may be one number"):
        read(save(content))


@pytest.mark.parametrize(
    "content",
    [
        "label,score,age\nreal,0,34\nattack,1,85\n",
        "label,score,comment\nreal,0,,\nattack,1.0,85,\n",
        "Score,run 2.1\nlabel,score\nreal,0\nattack,1\n",
        "Score,mine\nlabel,score\nreal,0\nattack,1\n",
    ],
)
def test_whole_scores_are_read_as_they_are(content, save):
    assert read_scores(save(content)).scores.tolist() == [0, 1]


def test_the_origin_of_a_liveness_score_is_the_live_capture(save):
    file = read_scores(
        save("path,live,label,score,task,model,threshold,outcome\na,b,real,0.1,liveness,m,0.5,pass")
    )
    assert file.origins([0])[0].name == "b"


def test_two_other_labels_can_be_named(save):
    table = save(CLEAN.replace("bona_fide", "1").replace("attack", "0"))
    assert read_scores(table, attack_label="0").is_attack.tolist() == [False, False, True, True]
    with pytest.raises(TableError, match="the second that is not '2'"):
        read_scores(table, attack_label="2")


@pytest.mark.parametrize(
    "content",
    [
        "x x a nan\nx x b 1.5\nx y c -2\nx attack/print d 0.5\n",
        "A title\n\nx  m  x  a  n/a\nx  m  x  b  1,5\nx  m  y  c  -2\nx  m  attack/print  d  0,5\n",
        "x,x,a,\nx,x,b,1.5\nx,y,c,-2\nx,attack/print,d,0.5\n",
        "bio_ref_subject_id,probe_subject_id,probe_attack_type,score\nx,x,,\nx,x,,1.5\nx,y,,-2\nx,x,print,.5",
    ],
)
def test_bobs_formats_keep_a_first_row_that_failed(content, save):
    file = read_scores(save(content))
    np.testing.assert_array_equal(file.scores, [np.nan, 1.5, -2, 0.5])
    assert file.is_attack.tolist() == [False, False, True, True]
    assert (file.convention, file.species.names) == ("bob", ("print",))


@pytest.mark.parametrize(
    "content",
    [
        "-1.5\n2.25",
        "\N{MINUS SIGN}1,5\n2,25",
        "a.jpg -1,5\nb.jpg 2,25 ",
        "a, -1.5\nb, 2.25",
        "Score\n-1.5\n2.25",
    ],
)
def test_a_plain_list_is_read_from_its_first_line(content, save):
    assert read_score_list(save(content)).tolist() == [-1.5, 2.25]


def test_two_lists_are_the_two_classes(save):
    file = read_score_lists(save("0.9\n0.8\n", "genuine.txt"), save("a b 0.1\n", "impostor.txt"))
    assert (file.scores.tolist(), file.is_attack.tolist()) == ([0.9, 0.8, 0.1], [False, False, True])


def test_rows_and_line_numbers_survive_the_ends_of_blocks(save, monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK_CHARACTERS", 40)
    rows = [f'"two\nlines",real,{n}' if n % 7 == 0 else f"{n}.jpg,morph,{n}" for n in range(50)]
    content = "path,label,score\n" + "\n".join(rows)
    file = read_scores(save(content))
    assert file.scores.tolist() == list(range(50))
    assert [each.name for each in file.origins([7, 48]).values()] == ["two\nlines", "48.jpg"]
    with pytest.raises(TableError, match="line 60:"):
        read_scores(save(content + "\nx.jpg,morph,?"))


def test_a_path_is_found_whichever_way_its_accents_are_stored(save):
    photo = save(b"", unicodedata.normalize("NFC", "Zoë.jpg"))
    (entry,) = read_manifest(save(unicodedata.normalize("NFD", "path\nZoë.jpg")))
    assert entry.path.samefile(photo)


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@a", "\t=1", "'=1", "\uff1d1"])
def test_text_is_never_written_as_a_formula_and_comes_back_whole(text, tmp_path):
    write_table(path := tmp_path / "out.csv", ["path", "score"], [{"path": text, "score": -0.5}])
    assert list(csv.reader(path.read_text("utf-8").splitlines()))[1] == [f"'{text}", "-0.5"]
    assert [row.cells["path"] for row in open_table(path, ["path"])] == [text]


@pytest.mark.parametrize("read", [read_scores, read_manifest, read_score_list])
@given(
    st.lists(st.sampled_from([*',;\t |"\n\r\0-.01e', "path", "score", "label", "real", "morph", "nan", "é"]))
)
def test_any_text_is_read_or_refused_with_a_message(read, tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    for header in ("", "path,label,score\n", "path;label;score\na;real;1\n"):
        path.write_bytes((header + "".join(pieces)).encode())
        try:
            found = read(path)
        except TableError as error:
            found = str(error)
        assert str(path) in found if isinstance(found, str) else len(getattr(found, "scores", found))


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "NULL", "#N/A", "#REF!"])
def test_a_gap_among_the_subjects_is_nobody(tmp_path, gap):
    rows = f"a,real,0.1,Na,{gap}\nb,real,0.2,Null,{gap}\nc,morph,0.9,Na,Null\nd,real,0.3,{gap},{gap}\n"
    (path := tmp_path / "scores.csv").write_text(f"path,label,score,subject,second_subject\n{rows}")
    assert [entry.subjects for entry in read_manifest(path)] == [("Na",), ("Null",), ("Na", "Null"), ()]
    scores = read_scores(path)
    assert (list(scores.subject), list(scores.second_subject)) == ([0, 1, 0, -1], [-1, -1, 1, -1])
