"""English."""

import re
from pathlib import Path

from .profile import Profile

_PREPOSITIONS = """about above across after against along around at before behind below beneath
between beyond by during for from in inside into near of on onto outside over since through
throughout to toward towards under until upon via with within without"""
_AFTER_A_HEAD = """a an the his her their my our your its any is are was were has have had do does
did that which who when while because due involving overlying affecting ("""
_OPENERS = """The This These Those That There Here It Its We Our He She They His Her Their In On At
For To By With As If When While Since Because Although However Thus Therefore Hence Moreover
Furthermore Finally Taken Both No Patient Pt"""
_LEADS_ON = "Dr Mr Mrs Ms Prof St e.g i.e vs cf incl excl resp approx"
_HIDDEN_STOP = re.compile(
    r"\.(?:(?<=\w[A-Z]\.)(?=\s+[A-Z])"  # "RelB. Cells"
    r"|(?:(?<=[a-z]{4}\.)|(?<=\)\.))"
    r"(?=\d[\d,–-]{0,30} [A-Z]"  # "as shown.12,13 Cells"
    r"| (?:[a-z]{1,3}-?[A-Z]|p\d\d|\d+-[A-Z]))"  # "as shown. mRNA"
    rf"|(?=\s+[\"“]?(?:{'|'.join(_OPENERS.split())})\b))"  # "vitamin D. The"
    + "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _LEADS_ON.split())
    + r"[\d,–-]*"
)

ENGLISH = Profile(
    "en",
    "English",
    model=Path(__file__).parent.parent / "model",
    rehearsal=Path(__file__).with_name("en_rehearsal.txt"),
    encoder="sentence-transformers/all-MiniLM-L6-v2",
    stop=re.compile(r"""[.!?]["'”’)\]]{0,3}(?=\s*?\n|\s+["'“‘(\[]?[A-Z]|[A-Z][a-z])"""),
    hidden_stop=_HIDDEN_STOP,
    # "?sepsis" and "Fever? No"
    open_question=re.compile(
        r"\?(?:(?<![\w)\"'?!]\?)(?=[ ]?\w)"
        r"|(?=\s{1,3}(?:no|n|none|never|nil|denie[sd]|neg\w*)\b(?! \w)))",
        re.I,
    ),
    answer=re.compile(r"(?<=[^\s.!?])\s+(?=(?:\w+ )?\w+\.[ \t\r]*$|None\b)", re.M),
    affixed=re.compile(
        r"\w{2,}?(?P<suffix>less)(?:ly|ness)?|(?P<prefix>un|non|dis|in|im|il|ir|a)[\w-]{2,}", re.I
    ),
    open_words=frozenset(", : / & and or nor of for any the with without denies denied".split()),
    head_ends=frozenset(f"{_PREPOSITIONS} {_AFTER_A_HEAD}".split()),
    list_ends=frozenset(
        "but except however although though apart aside reports endorses admits has is".split()
    ),
    own_subject=re.compile(
        r"\b(?:(?:patient|pt|s?he|I),? (?:her|him|my)self|personal (?:history|hx)"
        r"|(?<![\w,] )(?:(?:her|his|my) own|(?:the )?(?:patient|pt)(?:['’]s own| (?:has|had|is|was"
        r"|takes|smokes|suffers|underwent|developed|presents|complains|comes|came))))\b",
        re.I,
    ),
)
