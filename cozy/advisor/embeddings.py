"""Sentence embeddings by MiniLM, if it is on this computer already."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model.onnx", "tokenizer.json")


class Embedder:
    def __init__(self, model_file: str, tokenizer_file: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The texts are short, and waiting threads spin.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(tokenizer_file).compile()
        self._known: dict[str, NDArray[np.float32]] = {}

    def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine of the query with each text."""
        self._known |= {text: self._embed(text) for text in texts if text not in self._known}
        asked = self._embed(query)
        return [float(self._known[text] @ asked) for text in texts]

    def _embed(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text, padding=None).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean))


def cached_embedder() -> Embedder | None:
    """The model from the local Hugging Face cache. This looks at files only, never at the network."""
    try:
        from huggingface_hub import try_to_load_from_cache

        model, tokenizer = (try_to_load_from_cache(MODEL, name) for name in FILES)
        return Embedder(model, tokenizer) if isinstance(model, str) and isinstance(tokenizer, str) else None
    except Exception:  # A damaged model or runtime must not stop a search; the library's `method` tells of it.
        return None
