"""Embeddings by name: the local model, a provider's, or the user's own object."""

from functools import cache
from importlib.util import find_spec
from typing import Any

from langchain_core.embeddings import Embeddings

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.loading import LoadedCode, load
from ctxsweep.runtime.strategies.references import is_reference

LOCAL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_HOSTED = {
    *("azure_ai", "azure_openai", "bedrock", "cohere"),
    *("google_genai", "google_vertexai", "mistralai", "openai"),
}
_PROVIDERS = {*_HOSTED, "huggingface", "ollama"}


class LocalEmbeddings(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors: list[list[float]] = _local_model().encode(texts, show_progress_bar=False).tolist()
        return vectors

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


@cache
def _local_model() -> Any:
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(LOCAL_MODEL)
    except OSError as error:
        raise InputError(f"{LOCAL_MODEL} could not be downloaded: {error}") from error


def users_code(name: str) -> LoadedCode | None:
    """The object that `name` refers to, if it is a reference to code."""
    if name.partition(":")[0] in _PROVIDERS or not is_reference(name):
        return None
    return load(name)


def paid_model(name: str) -> str | None:
    if users_code(name):
        own = getattr(make_embeddings(name), "model", None)  # Where OpenAI's and others keep it.
        return own if isinstance(own, str) else None
    provider, _, model = name.partition(":")
    return model if provider in _HOSTED else None


def make_embeddings(name: str) -> Embeddings:
    if find_spec("numpy") is None:
        raise InputError("embeddings need: pip install numpy")
    if name == "local":
        if find_spec("sentence_transformers") is None:
            raise InputError("embeddings=local needs: pip install sentence-transformers")
        return LocalEmbeddings()
    if name.partition(":")[0] not in _PROVIDERS and users_code(name) is None:
        raise InputError(
            f"unknown embeddings {name!r} (known: local, PROVIDER:MODEL, file.py:name, module:name)"
        )
    return _construct(name, users_code(name))


@cache
def _construct(name: str, loaded: LoadedCode | None) -> Embeddings:
    from langchain.embeddings import init_embeddings

    try:
        made = init_embeddings(name) if loaded is None else loaded.value
        made = made() if callable(made) and not isinstance(made, Embeddings) else made
    except Exception as error:  # A missing package or key, in each provider's own way.
        raise InputError(f"the embeddings {name!r} could not be set up: {error}") from error
    if not isinstance(made, Embeddings):
        raise InputError(f"{name} is a {type(made).__name__}, not a LangChain Embeddings")
    return made
