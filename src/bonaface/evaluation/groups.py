"""Error rates for each group of people, at one shared threshold."""

from collections.abc import Mapping

import numpy as np

from bonaface.datasets.columns import Category
from bonaface.evaluation.performance import Figure, Gap, Grouping, GroupRates
from bonaface.evaluation.strata import Strata, members
from bonaface.metrics import estimates
from bonaface.metrics.intervals import difference, largest


def rates_by_group(strata: Strata, column: Category, threshold: float) -> Grouping:
    is_attack, rates = strata.file.is_attack, {}
    for name, code in members(column, np.ones_like(is_attack)).items():
        rows = column.codes == code
        genuine = strata.sample(rows & ~is_attack)
        kinds = members(strata.file.species, rows & is_attack).values()
        species = [strata.sample(rows & strata.of_species(kind)) for kind in kinds]
        misses = [estimates.apcer(sample, threshold) for sample in species if sample]
        rates[name] = GroupRates(
            bona_fide=len(genuine),
            attacks=sum(map(len, species)),
            failed=int((rows & strata.failed).sum()),
            bpcer=estimates.bpcer(genuine, threshold) if genuine else None,
            apcer=largest(misses) if misses else None,
            outcomes=strata.outcomes(rows & ~is_attack),
        )
    named = {name: group for name, group in rates.items() if name in column.names}
    gaps = {
        "bpcer": _largest_gap({name: group.bpcer for name, group in named.items()}),
        "apcer": _largest_gap({name: group.apcer for name, group in named.items()}),
    }
    return Grouping(rates, gaps)


def _largest_gap(rates: Mapping[str, Figure]) -> Gap | None:
    known = sorted(((rate, name) for name, rate in rates.items() if rate is not None))
    if len(known) < 2:
        return None
    (low, lowest), (high, highest) = known[0], known[-1]
    return Gap(difference(high, low), highest, lowest)
