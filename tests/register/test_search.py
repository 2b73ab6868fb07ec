import numpy as np
import pytest

from bonaface.register.audit import Kind, audit_rows, distinct
from bonaface.register.search import search
from bonaface.register.store import read_register
from bonaface.register.thresholds import OperatingPoint

POINT = OperatingPoint(0.49, 1e-4)


def look(folder, face, subject=None):
    with read_register(folder) as register:
        return search(register, face, POINT, subject=subject)


def names(hits):
    return [hit.photo.subject for hit in hits]


@pytest.mark.parametrize("size", [2, 500, 25_000])
def test_a_search_tells_the_four_kinds_of_applicant_apart(faces, enrolled, size):
    people = faces.new(size)
    folder = enrolled(people)
    assert (folder / "index.faiss").exists() == (size == 25_000)

    newcomer = look(folder, faces.new(1)[0], "new")
    assert (newcomer.own, newcomer.same_face, newcomer.second_person) == ([], [], None)

    renewal = look(folder, again := faces.again(people[1]), "s1")
    assert (renewal.same_face, renewal.second_person) == ([], None)
    assert renewal.candidates[0].subject == "s1"
    assert renewal.candidates[0].similarity == pytest.approx(again @ people[1], abs=1e-6)

    assert names(look(folder, again, "new").same_face) == names(look(folder, again).same_face) == ["s1"]

    morph = look(folder, faces.unit(1.2 * people[0] + people[1]), "s0")
    assert (names([morph.holder, morph.second_person]), morph.same_face) == (["s0", "s1"], [])
    assert [each.subject for each in morph.candidates[:2]] == ["s0", "s1"]


def test_a_second_person_too_faint_to_match_shows_once_the_holder_is_taken_out(faces, enrolled):
    people = faces.new(2000)
    face = faces.unit(0.8 * people[0] + 0.42 * people[1] + 0.43 * faces.new(1)[0])
    assert face @ people[1] < POINT.threshold
    assert names([look(enrolled(people), face, "s0").second_person]) == ["s1"]


def test_a_renewal_whose_face_also_has_another_name_is_no_morph(faces, enrolled):
    people = faces.new(300)
    found = look(enrolled([*people, faces.again(people[0])]), faces.again(people[0]), "s0")
    assert (names(found.same_face), found.second_person) == (["s300"], None)


def test_the_threshold_rises_with_the_register_and_in_a_crowded_population(faces, enrolled):
    centre, newcomers = 0.7 * faces.new(1)[0], faces.new(10)

    def threshold(folder, probes):
        return np.mean([look(folder, each).thresholds.same_face for each in probes])

    small, large = enrolled(faces.new(50), name="small"), enrolled(faces.new(5000), name="large")
    assert threshold(small, newcomers) == pytest.approx(POINT.threshold)
    assert threshold(large, newcomers) > POINT.threshold + 0.02

    crowd, probes = faces.new(1500, centre), faces.new(200, centre)
    enrolled(crowd, name="large")
    assert np.mean((probes @ crowd.T).max(axis=1) >= POINT.threshold) > 0.5
    assert sum(bool(look(large, each).same_face) for each in probes) <= 2
    assert threshold(large, newcomers) < threshold(large, probes[:10]) - 0.04


def test_a_face_cannot_hide_among_its_own_many_names(faces, enrolled):
    face = faces.new(1)[0]
    folder = enrolled([*faces.new(500), *(faces.unit(face + 0.4 * each) for each in faces.new(60))])
    assert len(look(folder, face).same_face) == 60


def test_an_audit_lists_each_matter_once(faces, enrolled):
    people = faces.new(300)
    enrolled(people)
    added = [
        ("s0", faces.again(people[0])),
        ("alias", faces.again(people[1])),
        ("alias", faces.again(people[1])),
        ("s2", faces.new(1)[0]),
        ("s3", faces.unit(people[3] + people[4])),
        ("s4", faces.again(people[4])),
        ("blend", faces.unit(people[5] + people[6])),
    ]
    folder = enrolled([face for _, face in added], [who for who, _ in added])
    leads = distinct(audit_rows(folder, POINT, range(307)))
    assert sorted((lead.kind, sorted(photo.subject for photo in lead.photos)) for lead in leads) == [
        (Kind.BETWEEN, ["blend", "s5", "s6"]),
        (Kind.BETWEEN, ["s3", "s3", "s4"]),
        (Kind.ONE_FACE, ["alias", "s1"]),
        (Kind.TWO_FACES, ["s2", "s2"]),
    ]
    assert {lead.photo.path for lead in leads[:2]} == {"/s3/304.jpg", "/blend/306.jpg"}
