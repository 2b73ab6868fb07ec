"""The earlier names of `data_sets`."""

from bonaface.evaluation.data_sets import Progress
from bonaface.evaluation.data_sets import open_data_set as open_source

__all__ = ["Progress", "open_source"]
