"""BRAT's .ann syntax, whatever the scheme."""

from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import NegscopeError
from ..core.files import Options, read_lines
from ..core.ranges import Ranges


@dataclass
class Standoff:
    """An .ann file. An event's id also stands for its trigger."""

    text: str
    entities: dict[str, tuple[str, Ranges]] = field(default_factory=dict)
    events: dict[str, list[str]] = field(default_factory=dict)  # trigger, then arguments
    attributes: dict[tuple[str, str], str] = field(default_factory=dict)
    relations: list[tuple[str, str, str]] = field(default_factory=list)

    def entity(self, id: str) -> tuple[str, Ranges]:
        return self.entities[self.events[id][0] if id in self.events else id]


def parse(path: Path, text: str, encoding: str) -> Standoff:
    found = Standoff(text)
    references = []
    for number, line in read_lines(path, Options(encoding=encoding)):
        if not line.strip() or line[0] in "#*N":
            continue
        try:
            id, body, *quoted = line.split("\t")
            type, *values = body.split()
            if id[0] == "T":
                pairs = (pair.split() for pair in " ".join(values).split(";"))
                found.entities[id] = type, tuple((int(start), int(end)) for start, end in pairs)
                spelled = "".join(found.text[a:b] for a, b in found.entities[id][1])
                if "".join(spelled.split()) != "".join("".join(quoted).split()):
                    raise NegscopeError(
                        f"{path}, line {number}: these offsets hold {spelled!r}, not {quoted}. "
                        "Restore the text file, line ends included, as it was when annotated."
                    )
                continue
            if id[0] == "E":
                ids = found.events[id] = [value.split(":")[1] for value in (type, *values)]
            elif id[0] == "R":
                ids = [value.split(":")[1] for value in values]
                found.relations.append((type, ids[0], ids[1]))
            else:
                ids = values[:1]
                found.attributes[values[0], type] = values[1] if values[1:] else ""
            references += [(number, target) for target in ids]
        except NegscopeError:
            raise
        except (ValueError, IndexError):
            raise NegscopeError(
                f"{path}, line {number}: this is no BRAT annotation. "
                "A line has an id, a tab, and a type with its offsets or arguments."
            ) from None
    for number, target in references:
        if target not in found.entities and target not in found.events:
            raise NegscopeError(
                f"{path}, line {number}: {target} is not defined. Add or unlink it."
            )
    return found
