"""The text from which an export takes the range of each layer's inputs."""

import numpy
from numpy.typing import NDArray

from ..formats.tokens import english
from ..runtime.pieces import Splitter
from ..runtime.windows import make_windows

_TEXT = """\
REVIEW OF SYSTEMS
- Respiratory: denies cough, wheezing or shortness of breath
- Allergies: none

Mr. Okafor is a 67-year-old man with type 2 diabetes (HbA1c 8.1%), who has had no chest pain.
No fever. Pneumonia cannot be excluded; ?sepsis. Fractures were ruled out. Negative.
These results suggest that IL-2 may bind the receptor, but neither mutant was able to activate it.
We examined whether the protein is required for growth, or whether it merely appears to be.
If the council had not raised taxes in 1998, some believe that the library would have closed.
"I don't know," she said, "and I never saw anything so hopeless or unkind in all my life!"
It is probably the best phone I've owned, although it won't last a day without charging.
FAMILY HISTORY: Mother with glaucoma. PMH: s/p CABG 2009. Plan: will order MRI; return if worse.
[ ] rash [x] cough, +nausea -vomiting
Models trained in the absence of labels often fail to generalise, and the cause remains unclear.
"""
_RANDOM_WINDOWS, _RANDOM_PIECES = 8, 32


def sample_ids(splitter: Splitter, markers: tuple[int, int] | None) -> list[NDArray]:
    """The piece ids of some sentences, and of random windows that stand for other languages."""
    windows = make_windows([english().tokenizer(_TEXT)])
    pieces = splitter(windows)
    ids = numpy.split(pieces.ids, pieces.bounds[1:-1])
    if markers:
        ids += [numpy.insert(own, [len(own) // 2, len(own) // 2 + 1], markers) for own in ids]
    size = splitter.tokenizer.get_vocab_size()
    noise = numpy.random.default_rng(0).integers(size, size=(_RANDOM_WINDOWS, _RANDOM_PIECES))
    return ids + [numpy.concatenate([splitter.before, row, splitter.after]) for row in noise]
