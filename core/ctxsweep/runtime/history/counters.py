"""Token counters by name."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langchain_core.messages import HumanMessage

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.estimate import estimate_text_tokens
from ctxsweep.runtime.history.tokens import BlockCounter, TokenCounter

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

AUTO = "auto"
"""The default: an estimate by script and by kind of block, corrected wherever usage is known."""

FOLLOW_USAGE = (AUTO, "usage")
"""The counters that a provider's usage corrects. `usage` starts from the approximate count."""

ESTIMATES = (AUTO, "approximate")
"""The counters that need no tokenizer, so that anyone may use them."""

COUNTER_CHOICES = (*ESTIMATES, "tiktoken", "tiktoken:cl100k_base")
"""What a page may offer: none names a path, and none needs a live model."""

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Kana, Han and Hangul, for use inside a character class."""

_KNOWN = "auto, approximate, tiktoken, tiktoken:ENCODING, tiktoken:MODEL, hf:NAME, hf:PATH, model"
_CountText = Callable[[str], int]


def make_counter(name: str = AUTO, model: "BaseChatModel | None" = None) -> TokenCounter:
    """A fresh counter for one conversation."""
    kind, _, which = name.partition(":")
    if name == AUTO:
        return auto_counter()
    if name in ("approximate", "usage"):
        return TokenCounter(name=name)
    if name == "model":
        return BlockCounter(_model_counter(model), name)
    if kind == "tiktoken":
        return BlockCounter(_tiktoken_counter(which or "o200k_base"), name)
    if kind == "hf" and which:
        return BlockCounter(_hugging_face_counter(which), name)
    raise InputError(f"unknown token counter {name!r} (known: {_KNOWN})")


def auto_counter(scale: float = 1.0) -> TokenCounter:
    """`scale` is how many of the provider's tokens there are to each estimated one."""
    return BlockCounter(estimate_text_tokens, AUTO, scale)


def check_counter(name: str, *, live: bool, trusted: bool = True) -> None:
    """Raise `InputError` before a sweep whose runs could not make this counter."""
    if name.startswith("hf:") and not trusted:
        raise InputError("the hf token counter can only be named on the command line")
    if name == "usage" and not live:
        raise InputError("the token counter 'usage' needs a real model's replies: use auto")
    if not (live and name == "model"):
        make_counter(name)


@cache
def _tiktoken_counter(which: str) -> _CountText:
    try:
        import tiktoken
    except ImportError:
        raise InputError("the tiktoken counter needs: pip install tiktoken") from None
    known = tiktoken.list_encoding_names()
    try:
        name = which if which in known else tiktoken.encoding_name_for_model(which)
    except KeyError:
        raise InputError(
            f"tiktoken knows no encoding or model {which!r} (encodings: {', '.join(known)})"
        ) from None
    try:
        encoding = tiktoken.get_encoding(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"tiktoken could not download its vocabulary {name} ({type(error).__name__}). Set "
            "TIKTOKEN_CACHE_DIR to a folder that holds it, or use the counter auto"
        ) from error
    return lambda text: len(encoding.encode_ordinary(text))


@cache
def _hugging_face_counter(which: str) -> _CountText:
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise InputError("the hf counter needs: pip install tokenizers") from None
    path = Path(which).expanduser()
    path = path / "tokenizer.json" if path.is_dir() else path
    is_local = path.suffix == ".json" or which.startswith(("/", ".", "~"))
    tokenizer: Any
    try:
        tokenizer = Tokenizer.from_file(str(path)) if is_local else Tokenizer.from_pretrained(which)
    except Exception as error:  # The library raises nothing more specific.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"the tokenizer {which!r} could not be loaded ({reason}). Name a model on the "
            "Hugging Face Hub, or the path of a tokenizer.json"
        ) from error
    # Encoders ship with truncation and padding on, which would give every text the same length.
    if hasattr(tokenizer, "compile"):
        encode = partial(tokenizer.compile().encode, padding=None, truncation=None)
    else:  # Before 1.0, which is what sentence-transformers installs.
        tokenizer.no_truncation()
        tokenizer.no_padding()
        encode = tokenizer.encode

    def count(text: str) -> int:
        encodable = text.encode(errors="replace").decode()  # Logs can hold lone surrogates.
        return len(encode(encodable, add_special_tokens=False).ids)

    return count


def _model_counter(model: "BaseChatModel | None") -> _CountText:
    if model is None:
        raise InputError("the token counter 'model' needs a live model: name one with --model")
    from langchain_core.language_models import BaseChatModel

    methods = ("get_num_tokens_from_messages", "get_num_tokens", "get_token_ids")
    inherits = all(getattr(type(model), m, None) is getattr(BaseChatModel, m) for m in methods)
    advice = "Name its tokenizer with hf:NAME or tiktoken:ENCODING"
    if inherits and model.custom_get_token_ids is None:
        # LangChain would answer with GPT-2's vocabulary.
        raise InputError(f"{type(model).__name__} cannot count its own tokens. {advice}")
    try:
        framing = model.get_num_tokens_from_messages([HumanMessage("a")]) - 1
    except Exception as error:  # Each provider has errors of its own.
        raise InputError(
            f"the model could not count tokens ({type(error).__name__}). {advice}"
        ) from error

    @lru_cache(maxsize=256)  # Some providers count over the network.
    def count(text: str) -> int:
        return model.get_num_tokens_from_messages([HumanMessage(text)]) - framing if text else 0

    return count
