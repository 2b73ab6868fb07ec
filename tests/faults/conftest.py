import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def unshared():
    """Run a shell script, in which `bonaface` is the command, in new namespaces such as "--net"."""

    def run(namespace, script, **options):
        start = ["unshare", "--map-root-user", namespace]
        if not shutil.which("unshare") or subprocess.run([*start, "true"], check=False).returncode:
            pytest.skip("Linux namespaces cannot be made here")
        script = f'bonaface() {{ "$PYTHON" -m bonaface "$@"; }}\n{script}'
        environment = os.environ | {"PYTHON": sys.executable}
        return subprocess.run(
            [*start, "sh", "-c", script],
            capture_output=True,
            text=True,
            env=environment,
            check=False,
            **options,
        )

    return run
