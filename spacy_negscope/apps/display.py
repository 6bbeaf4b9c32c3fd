"""A Doc's scopes as a picture."""

from spacy.tokens import Doc

from ..core.errors import NegscopeError
from ..formats import html
from ..pipeline.extensions import scopes
from ..pipeline.storage import read_record


class Html(str):
    """HTML that a notebook shows as a picture."""

    def _repr_html_(self) -> str:
        return str(self)


def draw(doc: Doc) -> Html:
    if not isinstance(doc, Doc):
        raise NegscopeError(f"render takes one Doc, not a {type(doc).__name__}. Pass nlp(text).")
    scopes(doc)  # raises if the Doc has none of the span groups
    return Html(
        f'{html.STYLE}<div class="negscope">{html.fragment(read_record(doc))}{html.LEGEND}</div>'
    )
