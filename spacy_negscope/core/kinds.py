"""The kinds of cue. Each is declared here once, and all other code reads these tables."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

NEGATION, HEDGE, HEADING, FAMILY = "negation", "hedge", "heading", "family"
# What a kind is for: `span._.assertion`, `span._.context`, or telling where sections end.
ASSERTION, CONTEXT, STRUCTURE = ROLES = "assertion", "context", "structure"


@dataclass(frozen=True)
class Convention:
    """One corpus's way to mark a kind."""

    name: str = ""
    affixes: bool = False  # whether "un-" and "-less" are cues
    gap_cost: float = 12.0  # the log-odds by which a scope with gaps must beat an unbroken one
    bias: float = 0.0  # added to each token's log-odds of being in the scope
    stand_in: float = 0.15  # the weight at which scopes stand in for reaches that are not labelled
    scopes_of: str = ""  # the convention whose scopes it borrows, if it has none


@dataclass(frozen=True)
class Kind:
    """`cue`, `reach` and `scope` name span groups. Kinds may share the group of their cues."""

    name: str
    role: str
    cue: str
    reach: str | None = None
    scope: str | None = None
    conventions: tuple[Convention, ...] = (Convention(),)  # the first is the default
    open_types: bool = False  # whether models learn its types; if not, its one type is its name
    aliases: tuple[str, ...] = ()  # other labels for it in users' files


@dataclass(frozen=True, eq=False)
class Task:
    """A kind under one convention: what one part of a model learns."""

    kind: Kind
    convention: Convention

    @cached_property
    def name(self) -> str:
        return task_name(self.kind.name, self.convention.name)


KINDS: dict[str, Kind] = {}
TASKS: dict[str, Task] = {}
BY_ROLE: dict[str, list[str]] = {role: [] for role in ROLES}
ASSERTION_KINDS, CONTEXT_KINDS = BY_ROLE[ASSERTION], BY_ROLE[CONTEXT]
# The span group of each layer of annotation, for the kinds that have that layer.
CUE: dict[str, str] = {}
SCOPE: dict[str, str] = {}
REACH: dict[str, str] = {}


def task_name(kind: str, convention: str) -> str:
    return f"{kind}/{convention}" if convention else kind


def declare(*kinds: Kind) -> None:
    for kind in kinds:
        KINDS[kind.name] = kind
        BY_ROLE[kind.role].append(kind.name)
        for table, group in ((CUE, kind.cue), (SCOPE, kind.scope), (REACH, kind.reach)):
            if group:
                table[kind.name] = group
        TASKS.update((task.name, task) for task in (Task(kind, c) for c in kind.conventions))


_BIOSCOPE = Convention("bioscope")
# On dev, its long scopes come out too short without the bias. They take in the subject, which is
# seldom what is denied.
_SHERLOCK = Convention("sherlock", affixes=True, gap_cost=4.0, bias=1.5, stand_in=0.02)
_HEDGES = _BIOSCOPE, Convention("szeged", scopes_of="bioscope"), Convention("kim")

declare(
    Kind(
        NEGATION,
        ASSERTION,
        cue="neg_cue",
        reach="negated",
        scope="neg_scope",
        conventions=(_BIOSCOPE, _SHERLOCK),
        aliases=("neg",),
    ),
    Kind(
        HEDGE,
        ASSERTION,
        cue="hedge_cue",
        reach="hedged",
        scope="hedge_scope",
        conventions=_HEDGES,
        open_types=True,
        aliases=("speculation",),
    ),
    Kind(FAMILY, CONTEXT, cue="context_cue", reach="family"),
    Kind("historical", CONTEXT, cue="context_cue", reach="historical"),
    Kind("conditional", CONTEXT, cue="context_cue", reach="conditional"),
    Kind("planned", CONTEXT, cue="context_cue", reach="planned"),
    Kind(HEADING, STRUCTURE, cue="heading_cue"),
)


def task_of(kind: str, conventions: Mapping[str, str]) -> Task:
    return TASKS[task_name(kind, conventions.get(kind, KINDS[kind].conventions[0].name))]


def layers_of(kinds: Iterable[str], *tables: Mapping[str, str]) -> frozenset[str]:
    """The span groups of these kinds in these tables, or in all three."""
    tables = tables or (CUE, SCOPE, REACH)
    return frozenset(table[kind] for kind in kinds for table in tables if kind in table)


def ordered_layers(roles: Iterable[str] = ROLES) -> list[str]:
    names = (
        table[kind]
        for role in roles
        for table in (CUE, SCOPE, REACH)
        for kind in BY_ROLE[role]
        if kind in table
    )
    return list(dict.fromkeys(names))


def kinds_in(layers: Iterable[str]) -> tuple[str, ...]:
    """The kinds that these layers annotate. Contexts share their cues, so their reaches tell."""
    present = set(layers)
    return tuple(
        name
        for name, kind in KINDS.items()
        if kind.cue in present and (kind.role != CONTEXT or kind.reach in present)
    )


def kind_and_type(label: str, among: Iterable[str] = KINDS) -> tuple[str, str]:
    """What a cue's label in a user's file means. An unknown one is a type of the open kind."""
    label = unicodedata.normalize("NFKC", label).strip(" .")
    name, kinds = label.lower().removesuffix("_cue"), [KINDS[kind] for kind in among]
    for kind in kinds:
        if name == kind.name or name in kind.aliases:
            return kind.name, kind.name
    return next(kind.name for kind in kinds if kind.open_types), label


def may_have_type(kind: str, type: str) -> bool:
    if KINDS[kind].open_types:
        return bool(type) and (type == kind or type not in ASSERTION_KINDS)
    return type == kind
