"""What `--data`, `--train`, `--dev` and `--test` stand for."""

import re
from pathlib import Path

from minimemnet.data.generated import generate, is_generated
from minimemnet.data.question import Dataset, Split
from minimemnet.data.reading import read_questions
from minimemnet.data.splitting import cut_dataset, cut_dev
from minimemnet.errors import UserError

DEFAULT_SOURCE = "toy-clinic"
USUAL_NAMES = {
    "train": {"train", "training"},
    "dev": {"dev", "development", "val", "valid", "validation"},
    "test": {"test", "testing"},
}


def load_data(
    source: str | Path | None = None,
    *,
    train: str | Path | None = None,
    dev: str | Path | None = None,
    test: str | Path | None = None,
) -> Dataset:
    """A data set, from a source or from a file for each split."""
    if train is not None:
        return _from_files(Path(train).name, Path(train), dev, test)
    source = DEFAULT_SOURCE if source is None else source
    if is_generated(str(source)):
        return generate(str(source))
    path = Path(source)
    if path.is_dir():
        found = {part: _find(path, part) for part in USUAL_NAMES}
        if found["train"] is None:
            raise UserError(f"{path}: no training file; name the files with --train and --test")
        return _from_files(path.name, found["train"], found["dev"], found["test"])
    return cut_dataset(read_questions(path))


def load_split(source: str | Path) -> Split:
    """A file's questions, or the test split of any other source."""
    if Path(source).is_file():
        return read_questions(source)
    test = load_data(source).test
    if test is None:
        raise UserError(f"{source}: no test split")
    return test


def _find(folder: Path, part: str) -> Path | None:
    names = USUAL_NAMES[part]
    return next((p for p in folder.iterdir() if names & set(re.findall("[a-z]+", p.name))), None)


def _from_files(name: str, train: Path, dev: str | Path | None, test: str | Path | None) -> Dataset:
    whole = read_questions(train)
    parts = cut_dev(whole) if dev is None else (whole, read_questions(dev))
    return Dataset(name, *parts, None if test is None else read_questions(test))
