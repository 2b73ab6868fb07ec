"""What every network's training shares: the device, checkpoints, and export to ONNX."""

import logging
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import Any, Protocol

import torch

from bonaface.arrays import Floats
from bonaface.errors import UsageError
from bonaface.files import write_atomically


class Stateful(Protocol):
    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; elsewhere it is emulated and far slower than float32."""
    native = (
        torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def save_checkpoint(path: Path, step: int, settings: str, parts: Mapping[str, Stateful]) -> None:
    stream = BytesIO()
    states = {name: part.state_dict() for name, part in parts.items()}
    torch.save({"step": step, "settings": settings, "states": states}, stream)
    write_atomically(path, stream.getvalue())


def resume(path: Path, settings: str, parts: Mapping[str, Stateful]) -> int:
    """Restore `parts` and return the step to go on from: 0 if there is no checkpoint."""
    if not path.exists():
        return 0
    saved = torch.load(path, map_location="cpu", weights_only=True)  # Tensors only: no code is run.
    if saved["settings"] != settings:
        raise UsageError(f"{path} belongs to a run with other settings. Delete it or use another folder.")
    for name, part in parts.items():
        part.load_state_dict(saved["states"][name])
    return int(saved["step"])


def export_onnx(
    network: torch.nn.Module, example: Floats, outputs: Sequence[str] = ("output",), *, any_size: bool = False
) -> bytes:
    """Export with one input, named "input", whose batch size is free; with `any_size`, its picture's too."""
    free = {0: "batch", 2: "height", 3: "width"} if any_size else {0: "batch"}
    stream = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (torch.from_numpy(example),),
            stream,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=list(outputs),
            dynamic_axes={
                name: {axis: f"{name}_{label}" if axis else label for axis, label in free.items()}
                for name in ("input", *outputs)
            },
            opset_version=18,
            dynamo=False,  # The newer exporter needs another package, and stores local paths in the file.
        )
    return stream.getvalue()


def quantise_products(model: bytes) -> bytes:
    """Convert only the matrix products to int8, with ranges taken from each input as it comes."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as folder, ExitStack() as afterwards:
        logging.disable(logging.WARNING)  # The quantiser gives its advice to the root logger.
        afterwards.callback(logging.disable, logging.NOTSET)
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(model)
        # Full-range weights overflow on x86 processors without VNNI.
        quantize_dynamic(source, target, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
        return target.read_bytes()
