"""Is the photo good enough to judge, and to enrol?"""

from bonaface.quality.limits import LIMITS, Limit, Limits, assess
from bonaface.quality.measures import measure

__all__ = ["LIMITS", "Limit", "Limits", "assess", "measure"]
