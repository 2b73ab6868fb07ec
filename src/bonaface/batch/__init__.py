"""Running a job over many files: streamed, in order, resumable, here or on a cluster."""

from bonaface.batch.inputs import Input, find_inputs
from bonaface.batch.jobs import run_job
from bonaface.batch.mapping import ordered_map
from bonaface.batch.output import Output, Record
from bonaface.batch.release import settings_of
from bonaface.batch.worker import Worker

__all__ = ["Input", "Output", "Record", "Worker", "find_inputs", "ordered_map", "run_job", "settings_of"]
