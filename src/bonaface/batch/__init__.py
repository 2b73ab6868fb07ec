"""Running a job over many files: streamed, in order, resumable, here or on a cluster."""

from typing import TYPE_CHECKING

from bonaface.lazy import on_first_use

if TYPE_CHECKING:
    from bonaface.batch.inputs import Input, find_inputs
    from bonaface.batch.jobs import run_job
    from bonaface.batch.mapping import ordered_map
    from bonaface.batch.output import Output, Record
    from bonaface.batch.release import settings_of
    from bonaface.batch.worker import Worker

__all__ = ["Input", "Output", "Record", "Worker", "find_inputs", "ordered_map", "run_job", "settings_of"]

__getattr__ = on_first_use(
    __name__,
    {
        "inputs": "Input find_inputs",
        "jobs": "run_job",
        "mapping": "ordered_map",
        "output": "Output Record",
        "release": "settings_of",
        "worker": "Worker",
    },
)
