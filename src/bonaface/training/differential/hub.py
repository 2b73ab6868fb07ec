"""Getting a user's own matcher from the Hugging Face Hub."""

import re
from pathlib import Path

from bonaface.errors import ModelError, UsageError, require
from bonaface.face.matcher import MATCHER_NAMES, MatcherSource


def locate_matcher(source: str | None) -> MatcherSource:
    """Download "owner/name" or "owner/name:path.onnx" and return its file. Pass any other matcher on."""
    if source is None or source in MATCHER_NAMES or Path(source).exists():
        return source
    repository, _, file = source.partition(":")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository) or repository.endswith(".onnx"):
        raise UsageError(
            f"'{source}' is neither a file, a refit folder, one of {', '.join(MATCHER_NAMES)}, "
            "nor a hub id such as owner/name or owner/name:model.onnx."
        )
    require("huggingface_hub", extra="hub")
    import huggingface_hub as hub

    try:
        files = (
            [file] if file else [each for each in hub.list_repo_files(repository) if each.endswith(".onnx")]
        )
        if len(files) == 1:
            return Path(hub.hf_hub_download(repository, files[0]))
    except Exception as error:  # The hub's errors and its HTTP client's share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"{source} could not be fetched ({cause}). Download it and give the file."
        ) from error
    raise UsageError(f"Name one ONNX file, as {repository}:FILE. It has: {', '.join(files) or 'none'}.")
