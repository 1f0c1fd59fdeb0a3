"""Turns a question into a vector, with a local model on ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

Vector = NDArray[np.float32]


class OnnxEmbedder:
    """A sentence-transformers model, by its name on the Hugging Face hub or its folder.

    It needs `onnx/model.onnx` and `tokenizer.json`. The mean of its token vectors is the result.
    """

    def __init__(self, model: str | Path = DEFAULT_MODEL, *, max_tokens: int = 128) -> None:
        def file(name: str) -> str:
            local = Path(model) / name
            return str(local) if Path(model).is_dir() else hf_hub_download(str(model), name)

        self.name = str(model)
        self._max_tokens = max_tokens
        self._tokenizer = Tokenizer.from_file(file("tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        # A question is too short to gain from threads, and the cores are the app's.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            file("onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, text: str) -> Vector | None:
        """`None` for text that the model would read only in part."""
        encoding = self._tokenizer.encode(text)
        if len(encoding.ids) > self._max_tokens or {"[UNK]", "<unk>"} & set(encoding.tokens):
            return None
        ids = np.array([encoding.ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        vector: Vector = tokens.mean(axis=0)
        return vector
