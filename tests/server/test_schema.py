import os
import subprocess
import sys

from tests.server.marks import on_sqlite


@on_sqlite
def test_schemathesis_finds_no_server_error(queued_client, photo, tmp_path):
    """Set BONAFACE_EXAMPLES for a longer search."""
    assert "case" in queued_client.post("/v1/check", files={"photo": photo}).json()
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    examples = os.environ.get("BONAFACE_EXAMPLES")
    effort = ["--max-examples", examples] if examples else ["--max-examples", "10", "--phases", "fuzzing"]
    words = [
        "run",
        str(queued_client.base_url.join("/openapi.json")),
        "--checks",
        checks,
        "--seed",
        "1",
        *effort,
    ]
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", *words]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=1200, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    assert " passed" in run.stdout
