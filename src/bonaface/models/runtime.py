"""Opening ONNX and LiteRT models, each on one core: work is spread over photos, not within one."""

import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from bonaface.arrays import Floats
from bonaface.errors import ModelError

_GREETING = b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU."
_standard_error = threading.Lock()


class OnnxModel:
    """An ONNX network. Threads may share one."""

    def __init__(self, content: bytes, name: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when ONNX Runtime is first imported.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        installed = onnxruntime.get_available_providers()
        providers = [each for each in ("CUDAExecutionProvider", "CPUExecutionProvider") if each in installed]
        self.name = name
        try:
            self.session = onnxruntime.InferenceSession(content, options, providers=providers)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"{name} is not a usable ONNX model: {error}") from error
        # It keeps the file's bytes only to reopen the model on another provider: 90 MB for the image encoder.
        self.session.disable_fallback()
        self.session._model_bytes = None
        self._inputs = [each.name for each in self.session.get_inputs()]

    def __call__(self, *inputs: Floats) -> list[Floats]:
        try:
            return list(self.session.run(None, dict(zip(self._inputs, inputs, strict=True))))
        except Exception as error:
            raise ModelError(f"{self.name} could not be run: {error}") from error


class LiteModel:
    """A LiteRT network with one input. An interpreter cannot be shared, so each call borrows an idle one."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._idle: list[_Interpreter] = []
        self._lock = threading.Lock()

    def __call__(self, batch: Floats) -> Sequence[Floats]:
        with self._lock:
            interpreter = self._idle.pop() if self._idle else _Interpreter(self._content)
        try:
            return interpreter.run(batch)
        finally:
            self._idle.append(interpreter)


class _Interpreter:
    def __init__(self, content: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._lite: Any = Interpreter(model_content=content, num_threads=1)
        with _without_greeting():
            self._lite.allocate_tensors()
        self._input = self._lite.get_input_details()[0]["index"]
        self._outputs = [each["index"] for each in self._lite.get_output_details()]

    def run(self, batch: Floats) -> list[Floats]:
        self._lite.set_tensor(self._input, batch)
        self._lite.invoke()
        return [self._lite.get_tensor(index) for index in self._outputs]


@contextmanager
def _without_greeting() -> Iterator[None]:
    """No setting stops LiteRT's INFO line, so hold back standard error, and then pass on all else."""
    with _standard_error, ExitStack() as stack:
        with suppress(OSError):  # There may be no standard error, or no temporary folder.
            real = stack.enter_context(os.fdopen(os.dup(2), "wb"))
            held = stack.enter_context(tempfile.TemporaryFile())
            stack.callback(real.writelines, (line for line in held if not line.startswith(_GREETING)))
            stack.callback(held.seek, 0)
            stack.callback(os.dup2, real.fileno(), 2)
            os.dup2(held.fileno(), 2)
        yield
