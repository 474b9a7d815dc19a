"""Articles cut into passages, and their search: by words, and by meaning too if the embedding model is installed."""

import re
import sqlite3
import textwrap
import threading
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.base.files import files_in, read_text, shipped

_LONGEST = 900  # Characters in a passage.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # A terminal would obey them when a passage is quoted.

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model.onnx", "tokenizer.json")

_MOST_WORDS = 60
_SHORTLIST = 5  # Embedding every passage would take seconds, so the model reads only the best by words and by heading.
_MOST_HEADINGS = 100
_CLOSE, _RELATED = 0.40, 0.25  # The cosines that a passage needs without and with the support of the query's words.
_EMPTY = (
    "a about advice all also am an and any anything are as at based be been best better but by can could d did do "
    "does for from get give go good had has have help history how i idea ideas if in into is it its just keep know ll "
    "m make many me more most much my need no not of on or our please really recommend s should show so some suggest "
    "t tell than that the their them then there these they thing things this three tip tips to today tomorrow too up "
    "us ve very want was way ways we were what when where which who why will with would you your "
)
_BROAD = (  # Every tip is about these, so they tell none apart.
    "consumption cut efficiency efficient electricity energy home house less lower money reduce reducing save saving "
    "savings usage use uses using"
)
_SAME = (  # The articles are British, and formal.
    "ev|car|electric vehicle",
    "ac|aircon|air conditioner|air conditioning",
    "hvac|heating|cooling",
    "pv|photovoltaic|solar",
    "draft|drafty|draught|draughty",
    "attic|loft",
    "refrigerator|fridge",
    "washer|washing machine|laundry",
    "vampire|phantom|standby",
    "vacation|holiday",
    "outage|blackout|power cut",
    "tv|television",
    "lamp|bulb",
    "rate|tariff",
    "tou|time of use",
    "maintenance|upkeep|servicing|service",
    "lifespan|lifetime|life|last|degrade|ages",
    "stat|thermostat",
    "maximize|maximise",
    "co2|emissions|carbon",
)
_STOP_WORDS = frozenset((_EMPTY + _BROAD).split())
_SYNONYMS = {word: group.split("|") for group in _SAME for word in group.split("|")}


class Passage(NamedTuple):
    source: str  # The file's name.
    title: str
    heading: str
    text: str


def read_passages(folders: Sequence[Path]) -> list[Passage]:
    """The passages of the .md and .txt files in and below the folders, each once."""
    passages: list[Passage] = []
    size = 0
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder. Name a folder of .md or .txt files.")
        for path in files_in(folder):
            if path.suffix.lower() in (".md", ".txt"):
                limits.TIP_BYTES.check(size := size + path.stat().st_size, folder)
                passages += _passages(path)
    return list(dict.fromkeys(passages))


def _passages(path: Path) -> Iterator[Passage]:
    """Each paragraph, under the heading above it."""
    article, title, heading = _CONTROLS.sub("", read_text(path, limits.TIP_BYTES)), "", ""
    for block in re.split(r"\n\s*\n|^(#{1,6} .*)$", article, flags=re.MULTILINE):
        text = " ".join((block or "").split())
        if found := re.match(r"(#{1,6}) (.{1,200})", text):
            heading = found[2]
            title = title or (heading if found[1] == "#" else "")
            continue
        for part in [text] if 0 < len(text) <= _LONGEST else textwrap.wrap(text, _LONGEST):
            yield Passage(path.name, title or path.stem, heading or path.stem, part)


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


class Library:
    """cozy's own articles, and the .md and .txt files of the user's folders."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self._passages = read_passages([shipped("models") / "advisor" / "tips", *folders])
        self._embedder = cached_embedder()
        self.method = "full-text search " + ("and MiniLM embeddings" if self._embedder else "without embeddings")
        self._lock = threading.Lock()  # A server calls its tools from several threads.
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._index.close)
        self._index.execute("CREATE VIRTUAL TABLE tips USING fts5(title, heading, text, tokenize='porter unicode61')")
        self._index.executemany(
            "INSERT INTO tips(rowid, title, heading, text) VALUES (?, ?, ?, ?)",
            [(row, *passage[1:]) for row, passage in enumerate(self._passages)],
        )

    def search(self, query: str, most: int = 3, leave_out: str = "") -> list[Passage]:
        """The passages that bear on a query, best first, except those whose heading has a word of `leave_out`."""
        words = _words(query)
        terms = _terms(words)
        if not terms and set(words) & set(_BROAD.split()):
            terms = [_term("save energy")]
        if not terms or most < 1:
            return []
        with self._lock:
            rows = self._by_words(terms)
            if self._embedder:
                rows = self._with_meaning(self._embedder, " ".join(words), rows[: max(most, _SHORTLIST)])
            unwanted = {row for term in _terms(_words(leave_out)) for row in self._matching(f"heading: {term}")}
        return [self._passages[row] for row in rows if row not in unwanted][:most]

    def _by_words(self, terms: list[str]) -> list[int]:
        found = [self._matching(term) for term in terms]
        shared = Counter(row for rows in found for row in rows)
        # Where the library lacks half of the query's words, one word in common is chance.
        needed = 1 if sum(map(bool, found)) > len(terms) / 2 else 2
        return [row for row in self._matching(" OR ".join(terms)) if shared[row] >= needed]

    def _matching(self, expression: str) -> list[int]:
        query = "SELECT rowid FROM tips WHERE tips MATCH ? ORDER BY bm25(tips, 2, 3, 1), rowid"
        return [row for (row,) in self._index.execute(query, [expression])]

    def _with_meaning(self, embedder: Embedder, query: str, by_words: list[int]) -> list[int]:
        """Fuse the two orders by reciprocal rank."""
        headings = embedder.similarities(query, [passage.heading for passage in self._passages[:_MOST_HEADINGS]])
        by_heading = sorted(range(len(headings)), key=lambda row: -headings[row])[:_SHORTLIST]
        rows = list(dict.fromkeys(by_words + by_heading))
        texts = [f"{self._passages[row].heading}. {self._passages[row].text}" for row in rows]
        cosine = dict(zip(rows, embedder.similarities(query, texts)))
        by_meaning = [row for row in rows if cosine[row] >= (_RELATED if row in by_words else _CLOSE)]
        by_meaning.sort(key=lambda row: -cosine[row])
        orders = (by_words, by_meaning)
        return sorted(by_meaning, key=lambda row: -sum(1 / (2 + each.index(row)) for each in orders if row in each))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())[:_MOST_WORDS]


def _terms(words: Sequence[str]) -> list[str]:
    return [_term(word) for word in dict.fromkeys(words) if word not in _STOP_WORDS and not word.isdigit()]


def _term(word: str) -> str:
    """A word or its synonyms, quoted so that it is never syntax."""
    same = _SYNONYMS.get(word) or _SYNONYMS.get(word.removesuffix("s")) or [word]
    return "(" + " OR ".join(f'"{each}"' for each in same) + ")"
