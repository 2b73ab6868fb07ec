"""Manifests, score files and the layouts of public data sets."""

from bonaface.datasets.headers import open_table
from bonaface.datasets.manifests import MANIFEST_SUFFIXES, Entry, iter_manifest, read_manifest, split_name
from bonaface.datasets.tables import Row, Table, keyword
from bonaface.datasets.writing import csv_line, write_table

__all__ = [
    "MANIFEST_SUFFIXES",
    "Entry",
    "Row",
    "Table",
    "csv_line",
    "iter_manifest",
    "keyword",
    "open_table",
    "read_manifest",
    "split_name",
    "write_table",
]
