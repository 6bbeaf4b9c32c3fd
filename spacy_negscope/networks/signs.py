"""Tick boxes and ticks, which an English vocabulary would all read as one unknown piece."""

from tokenizers import Tokenizer, normalizers

# Each stand-in is a piece that BERT knows.
_STAND_INS = {"☐□◻": "∅", "☑☒✅": "■", "✓✔": "√", "✗✘❌": "×"}


def tell_apart(tokenizer: Tokenizer) -> None:
    """Make the tokenizer read each such sign that it lacks as a stand-in."""

    def is_known(sign: str) -> bool:
        ids = tokenizer.encode(sign, add_special_tokens=False).ids
        return tokenizer.token_to_id("[UNK]") not in ids

    steps = [
        normalizers.Replace(sign, f" {stand_in} ")
        for signs, stand_in in _STAND_INS.items()
        for sign in signs
        if is_known(stand_in) and not is_known(sign)
    ]
    if steps and tokenizer.normalizer:
        tokenizer.normalizer = normalizers.Sequence([*steps, tokenizer.normalizer])
