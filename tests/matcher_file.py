"""Print where a test dependency keeps the matcher's weights. Importing that package fails."""

from importlib.util import find_spec
from pathlib import Path

from bonaface.models.catalogue import MATCHER

print(Path(find_spec("face_recognition_models").origin).parent / "models" / MATCHER.file)
