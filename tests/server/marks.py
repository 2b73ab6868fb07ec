"""For tests that do not depend on the kind of database, or are about one kind."""

import pytest

on_sqlite = pytest.mark.parametrize("open_store", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("open_store", ["postgresql"], indirect=True)
