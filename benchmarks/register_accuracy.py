"""Print the tables of accuracy in docs/register.md: `python -m benchmarks.register_accuracy WORK`.

WORK keeps the enrolled faces and the morphs' embeddings, so a second run takes seconds.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

import bonaface
from benchmarks import DATA
from bonaface.batch.enrolling import Applicant, enrol
from bonaface.datasets import read_manifest
from bonaface.face import read_portrait
from bonaface.face.matcher import load_matcher
from bonaface.profiles import Profile
from bonaface.register.search import search
from bonaface.register.store import Photo, edit_register, read_register
from bonaface.screening.register_search import operating_point
from bonaface.synthesis import morph
from bonaface.synthesis.delivery import Delivery, deliver

MANIFESTS = ("portraits/portraits.csv", "populations/populations.csv")


def portraits() -> Iterator[tuple[Path, str, str, str]]:
    """Each photo with its subject, source and split. London and LFW add people with two photos."""
    for entry in (entry for manifest in MANIFESTS for entry in read_manifest(DATA / manifest)):
        yield entry.path, entry.subject, entry.cells["source"].partition("_")[0], entry.split
    for photo in sorted((DATA / "london" / "bona_fide").glob("*.jpg")):
        yield photo, f"london {photo.name[:3]}", "london", "test"
    for person in sorted(each for each in (DATA / "lfw").iterdir() if each.is_dir()):
        yield from ((photo, person.name, "lfw", "test") for photo in sorted(person.glob("*.jpg"))[:2])


def embed_all(work: Path) -> dict[Path, tuple[Photo, np.ndarray]]:
    with edit_register(work / "all", create=True) as register:
        applicants = (Applicant(str(path), subject) for path, subject, *_ in portraits())
        for each in enrol(register, applicants, Profile(), workers=1):
            if each.reason:
                print(each.status, each.applicant.path, each.reason)
        photos = register.photos_at(range(register.state.rows))
        return {Path(photo.path): (photo, register.gallery.embeddings[row]) for row, photo in photos.items()}


def morph_of(first: Path, second: Path, work: Path) -> np.ndarray:
    file = work / f"{first.parent.name} {first.stem} {second.stem}.npy"
    if not file.exists():
        np.save(file, bonaface.embed(deliver(morph(read_portrait(first), read_portrait(second)), Delivery())))
    return np.load(file)


def main(work: Path, split: str = "test") -> None:
    matcher, faces, random = load_matcher(), embed_all(work), np.random.default_rng(0)
    point, tally = operating_point(matcher, Profile()), defaultdict(list)
    probes = [
        (path.resolve(), subject, source) for path, subject, source, part in portraits() if part == split
    ]
    probes = [each for each in probes if each[0] in faces]
    with read_register(work / "all") as register:
        print(f"{register.state.faces:,} photos")
        for path, subject, source in probes:
            found = search(register, faces[path][1], point, subject=subject)  # Their own photos are no hits.
            tally["Newcomers flagged", source].append(bool(found.same_face))

    pairs = {
        each.subject: (each.path, each.live) for each in read_manifest(DATA / "portraits/mated_pairs.csv")
    }
    for path, subject, source in probes:
        if source in ("london", "lfw"):
            pairs[subject] = (*pairs.get(subject, ()), path)
    sources = {subject: source for _, subject, source in probes if len(pairs.get(subject, ())) == 2}
    for side in (0, 1):  # Each of a person's two photos is handed in once, while the other is enrolled.
        new, old = ({who: pairs[who][each].resolve() for who in sources} for each in (side, 1 - side))
        shutil.rmtree(work / "part", ignore_errors=True)
        with edit_register(work / "part", create=True) as register:
            photos, embeddings = zip(
                *(faces[path] for path in sorted(faces.keys() - new.values())), strict=True
            )
            register.add(photos, np.array(embeddings), matcher.identity)
            for who, source in sources.items():
                hits = search(register, faces[new[who]][1], point).same_face
                tally["Second identities found", source].append(who in [hit.photo.subject for hit in hits])
                found = search(register, faces[new[who]][1], point, subject=who)
                tally["Renewals that name somebody", source].append(
                    bool(found.same_face or found.second_person)
                )
                tally["Renewals that do not match", source].append(found.own[0].similarity < point.threshold)

            people = [who for who, source in sources.items() if source == "us"]
            for who in people:
                others = sorted(
                    set(people) - {who}, key=lambda each: -faces[new[each]][1] @ faces[new[who]][1]
                )
                for partner, accomplice in (("look-alike", others[0]), ("random", random.choice(others))):
                    face = morph_of(new[who], new[accomplice], work)
                    matches = [face @ faces[old[each]][1] >= point.threshold for each in (who, accomplice)]
                    if not matches[0]:
                        continue
                    found = search(register, face, point, subject=who)
                    named = [hit.photo.subject for hit in (*found.same_face, found.second_person) if hit]
                    listed = [each.subject for each in found.candidates if each.subject != who]
                    group = f"{partner}, matches {'both' if matches[1] else 'the applicant only'}"
                    tally["Morphs flagged", group].append(bool(named))
                    tally["Accomplice in the reason", group].append(accomplice in named)
                    tally["Accomplice the first other candidate", group].append(accomplice == listed[0])
    for (measure, group), values in sorted(tally.items()):
        print(f"| {measure} | {group} | {sum(values)} of {len(values)} | {np.mean(values):.1%} |")


if __name__ == "__main__":
    typer.run(main)
