import json

import pytest

import bonaface
from bonaface.errors import UsageError
from bonaface.models.card import CARD_FILE, SHIPPED

CARD = json.loads((SHIPPED / "morph" / CARD_FILE).read_text())


@pytest.mark.parametrize(
    "sizes", [{}, {"resnet.onnx": []}, {"resnet.onnx": [[0, 320]]}, {"resnet.onnx": [[10**5, 320]]}]
)
def test_impossible_sizes_are_refused(tmp_path, hopper, sizes):
    (tmp_path / CARD_FILE).write_text(json.dumps(CARD | {"sizes": sizes}))
    with pytest.raises(UsageError, match="sizes"):
        bonaface.check(hopper, detector=tmp_path)
