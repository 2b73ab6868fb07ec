"""A PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self):
        self._folder, self._port = Path(tempfile.mkdtemp()), free_port()
        self._password = secrets.token_hex()
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses root.
        (self._folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "tests", "-A", "password", "--pwfile", "password", "-E", "UTF8", "-N")
        self.start()

    @staticmethod
    def programs():
        """Debian keeps them off the PATH."""
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        return found and Path(found).resolve().parent

    def new_url(self):
        """The address of an empty schema."""
        import psycopg

        url, schema = (
            f"postgresql://tests:{self._password}@127.0.0.1:{self._port}/postgres",
            secrets.token_hex(8),
        )
        with psycopg.connect(url) as connection:
            connection.execute(f"CREATE SCHEMA s{schema}")
        return f"{url}?options=-csearch_path%3Ds{schema}"

    def start(self):
        self._run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k ''")

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)

    def _run(self, program, *words):
        command = [self.programs() / program, "-D", "data", *words]
        environment = os.environ | {"LC_ALL": "C"}
        subprocess.run(
            command, cwd=self._folder, env=environment, user=self._user, stdout=subprocess.DEVNULL, check=True
        )
