"""Cut a multilingual encoder's vocabulary down to what one language needs."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer, normalizers
from transformers import AutoModel, AutoTokenizer, PreTrainedTokenizerFast

from spacy_negscope import formats
from spacy_negscope.cli import run
from spacy_negscope.core.files import atomic
from spacy_negscope.lang import Profile
from spacy_negscope.runtime.pieces import LINE_MARK

_WORD_START = "▁"
_SPECIALS = 4  # the first pieces of XLM-R's vocabulary
_COMMON = 200  # a letter that the texts hold so often is of their alphabet


def _is_basic(piece: str) -> bool:
    """Whether it is one sign, digit, or Latin or Greek letter, which any text may hold."""
    if len(sign := piece.removeprefix(_WORD_START) or piece) > 1:
        return False
    is_known = unicodedata.name(sign, "").startswith(("LATIN", "GREEK"))
    return is_known or sign.isascii() or unicodedata.category(sign)[0] in "PS"


def kept_ids(tokenizer: Tokenizer, pieces: list[str], texts: Iterable[str], size: int) -> list[int]:
    """The basic pieces, those of the texts, and then the most frequent in the texts' alphabet."""
    words = Counter(word for text in texts for word in text.lower().split())
    letters = Counter(letter for word in words for letter in word if letter.isalpha())
    alphabet = {_WORD_START, *(letter for letter, count in letters.items() if count >= _COMMON)}
    encodings = tokenizer.encode_batch(list(words), add_special_tokens=False)
    used = Counter(id for encoding in encodings for id in encoding.ids)
    ranked = [
        *range(_SPECIALS),
        *(id for id, piece in enumerate(pieces) if piece == piece.lower() and _is_basic(piece)),
        *(id for id, _ in used.most_common()),
        *(id for id, piece in enumerate(pieces) if alphabet.issuperset(piece)),
    ]
    return sorted(list(dict.fromkeys(ranked))[:size])


def main(text: Path, output: Path, encoder: str = Profile.encoder, size: int = 26_000) -> None:
    """Write ENCODER, which has XLM-R's pieces, with the SIZE of them that suit TEXT best.

    It reads in lower case. A character of another script becomes the unknown piece.
    """
    tokenizer = AutoTokenizer.from_pretrained(encoder).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    spaced = normalizers.Replace(LINE_MARK, f" {LINE_MARK} ")
    tokenizer.normalizer = normalizers.Sequence(
        [tokenizer.normalizer, normalizers.Lowercase(), spaced]
    )
    spec = json.loads(tokenizer.to_str())
    vocabulary = spec["model"]["vocab"]
    texts = (record.text for record in formats.read(text))
    ids = kept_ids(tokenizer, [piece for piece, _ in vocabulary], texts, size)
    spec["model"]["vocab"] = [vocabulary[id] for id in ids]
    spec["added_tokens"] = spec["added_tokens"][:_SPECIALS]
    model = AutoModel.from_pretrained(encoder, use_safetensors=True)
    table = model.get_input_embeddings().weight.data[ids]
    model.resize_token_embeddings(len(ids)).weight.data.copy_(table)
    trimmed = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(spec)), unk_token="<unk>", pad_token="<pad>"
    )
    with atomic(output) as folder:
        model.save_pretrained(folder)
        trimmed.save_pretrained(folder)
    print(f"Wrote {output}, with {len(ids):,} of {len(vocabulary):,} pieces")


if __name__ == "__main__":
    run(main)
