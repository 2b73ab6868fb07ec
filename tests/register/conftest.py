import numpy as np
import pytest

from bonaface.register.store import Photo, edit_register


@pytest.fixture
def faces():
    """Made-up embeddings: `faces.new(n)` are strangers, and `faces.again(face)` is another day's photo."""

    class Faces:
        random = np.random.default_rng(0)

        def unit(self, vectors):
            return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)

        def new(self, count, centre=0):
            return self.unit(self.unit(self.random.standard_normal((count, 128))) + centre)

        def again(self, face):
            return self.unit(face + 0.8 * self.new(1)[0])

    return Faces()


@pytest.fixture
def enrolled(tmp_path):
    """Add embeddings to a register, by default as "s0", "s1" and so on, and return its folder."""

    def add(embeddings, subjects=None, name="register"):
        with edit_register(tmp_path / name, create=True) as register:
            rows = range(register.state.rows, register.state.rows + len(embeddings))
            subjects = subjects or [f"s{row}" for row in rows]
            photos = [Photo(who, b"", f"/{who}/{row}.jpg") for who, row in zip(subjects, rows, strict=True)]
            register.add(photos, np.array(embeddings), "matcher@test")
            register.update_index()
        return tmp_path / name

    return add
