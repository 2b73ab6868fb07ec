"""The choices that an evaluation offers. The command line lists them, so nothing heavy is imported here."""

from enum import StrEnum


class HigherIs(StrEnum):
    ATTACK = "attack"
    BONA_FIDE = "bona-fide"


class Criterion(StrEnum):
    """What a threshold is chosen for. The last three need a target rate."""

    EER = "eer"
    HTER = "hter"
    BPCER = "bpcer"
    APCER = "apcer"
    POOLED_APCER = "pooled-apcer"


class Terms(StrEnum):
    """Whose names the rates go by: ISO/IEC 30107-3's, ISO/IEC 20059's for morphs, or a matcher's."""

    PRESENTATION = "presentation"
    MORPH = "morph"
    MATCHER = "matcher"
