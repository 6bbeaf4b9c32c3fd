from pathlib import Path
from typing import Annotated

from spacy.util import get_lang_class, load_config
from typer import Argument, Option

from ..core.errors import NegscopeError
from ..core.files import write_text
from ..core.kinds import CONTEXT_KINDS
from ..lang import profile_of
from . import options
from .common import say

_STARTER = Path(__file__).parent.parent / "training" / "starter.cfg"


def init(
    output: Annotated[Path, Argument(help="The config file to write.")],
    lang: Annotated[str, Option(help="The texts' language.")] = "en",
    encoder: Annotated[
        str | None,
        Option(help="A Hugging Face model or folder. [default: a MiniLM that knows the language]"),
    ] = None,
    context: options.Context = None,
) -> None:
    """Write a config that trains a transformer with the component listening to it."""
    if output.exists():
        raise NegscopeError(f"{output} exists. Name a new file.")
    get_lang_class(lang)
    overrides = {
        "nlp.lang": lang,
        "components.transformer.model.name": encoder or profile_of(lang).encoder,
        "components.negation_scope.context": bool(context),
    }
    config = load_config(_STARTER, overrides)
    config["nlp"]["tokenizer"] = get_lang_class(lang).default_config["nlp"]["tokenizer"]
    if context:
        config["training"]["score_weights"] = {f"{kind}_f": 0.125 for kind in CONTEXT_KINDS}
    write_text(output, config.to_str(interpolate=False) + "\n")
    say(f"Wrote {output}. Train with:")
    say(f"python -m spacy train {output} --paths.train TRAIN --paths.dev DEV --output training")
