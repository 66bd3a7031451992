"""A user's own labelled drives: plain recordings with a `label` column."""

import gzip
from pathlib import Path
from typing import IO, cast, get_args

from roadwatch.errors import BadInput
from roadwatch.formats.dates import parse_time
from roadwatch.formats.delimited import open_table
from roadwatch.formats.recordings.kinds import as_text
from roadwatch.formats.recordings.read import read_recording
from training.motion.drives import Drive, Label, Mark, pressed_at


def own_drives(folder: Path) -> list[Drive]:
    """A label stands on the row where a passenger pressed a button. All else is sound road."""
    paths = sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")])
    if not paths:
        raise BadInput(f"{folder} holds no .csv or .csv.gz file")
    drives = []
    for path in paths:
        try:
            drives.append(Drive(path.name, read_recording(path), _marks(path)))
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None
    return drives


def _marks(path: Path) -> tuple[Mark, ...]:
    marks = []
    stream = cast(IO[bytes], gzip.open(path)) if path.suffix == ".gz" else path.open("rb")  # noqa: SIM115
    with as_text(stream) as text:
        table = open_table(text, lambda keys: {"time", "label"} <= set(keys), "time and label")
        time, label = table.keys.index("time"), table.keys.index("label")
        for line, cells in table.rows():
            if name := cells[label].lower():
                if name not in get_args(Label):
                    raise BadInput(f"line {line}: a label is one of {', '.join(get_args(Label))}")
                marks.append(pressed_at(parse_time(cells[time]).timestamp(), cast(Label, name)))
    return tuple(marks)
