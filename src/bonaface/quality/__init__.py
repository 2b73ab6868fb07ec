"""Is the photo good enough to judge, and to enrol?"""

from bonaface.quality.assessment import assess, judge
from bonaface.quality.limits import LIMITS, Limit, Limits, limits_of
from bonaface.quality.measures import measure

__all__ = ["LIMITS", "Limit", "Limits", "assess", "judge", "limits_of", "measure"]
