"""Load what `--data`, `--train`, `--dev` and `--test` stand for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from minimemnet.corpus import cloze, public_sets, tasks
from minimemnet.corpus.downloads import cache_folder
from minimemnet.corpus.files import STDIN, display_name
from minimemnet.corpus.folders import find_split, missing_split
from minimemnet.corpus.formats.cnn import question_files
from minimemnet.corpus.generated import NAMES, generate, is_generated
from minimemnet.corpus.loading import Paths, Questions, read_questions, recognise
from minimemnet.corpus.overlap import separate, separated
from minimemnet.corpus.question import Dataset, Split
from minimemnet.corpus.split_names import USUAL_NAMES, entries, part_of, split_files
from minimemnet.corpus.splitting import cut_dataset
from minimemnet.support.errors import UserError

DEFAULT_SOURCE = "toy-clinic"


def load_data(
    source: str | Path | Iterable[Any] | None = None,
    *,
    train: Questions | None = None,
    dev: Questions | None = None,
    test: Questions | None = None,
) -> Dataset:
    """Return a data set from a source, or from training files and any dev and test files.

    A source is the name of a generated or a public set, a folder whose splits have their usual
    names, or one file, which is split by document. With no argument it is `toy-clinic`.
    Records in memory can take the place of any file.
    """
    if source is not None and any(part is not None for part in (train, dev, test)):
        raise UserError("give either --data, or --train with --dev and --test, but not both")
    if train is not None:
        return _from_files(None, train, dev, test)
    if dev is not None or test is not None:
        raise UserError("--dev and --test need --train FILE")
    source = DEFAULT_SOURCE if source is None else source
    if not isinstance(source, str | os.PathLike):
        return separated(cut_whole(read_questions(source), by_document_id=False))
    if _names_generated(source):
        return separated(generate(str(source)))
    path, task = _locate_task(source)
    if folder := tasks.task_folder(path):
        return separated(tasks.load_tasks(folder, display_name(path), task))
    if is_one_file(path):
        whole = read_questions(path)
        is_pubtator = not path.is_dir() and recognise(path) is cloze.read
        return separated(cut_whole(whole, by_document_id=is_pubtator))
    if not (train := find_split(path, "train")):
        remedy = "name the files with --train FILE --test FILE, or give --data one file to split"
        raise missing_split(path, "train", remedy)
    dev, test = find_split(path, "dev"), find_split(path, "test")
    return _from_files(display_name(path), train, dev or None, test or None)


def as_dataset(data: Dataset | str | Path | Iterable[Any]) -> Dataset:
    """Return a data set, or that of a source, whose splits share no question."""
    return separated(data) if isinstance(data, Dataset) else load_data(data)


def cut_whole(whole: Split, by_document_id: bool) -> Dataset:
    """Cut the questions of one file into train, dev and test."""
    if whole.questions[0].any_word:
        return tasks.cut_stories(whole)
    return cloze.cut_by_id(whole) if by_document_id else cut_dataset(whole)


def load_split(source: Paths, need_answers: bool = True) -> Split:
    """Return all the questions of some files, or the test split of any other source."""
    if not isinstance(source, str | Path):
        if len(source) > 1:
            return read_questions(source, need_answers=need_answers)
        source = source[0]
    if _names_generated(source):
        test = generate(str(source)).test
        assert test is not None  # every generated set has one
        return test
    path, task = _locate_task(source)
    if (folder := tasks.task_folder(path)) and (test := tasks.read_tasks(folder, "test", task)):
        return test
    if is_one_file(path):
        return read_questions(path, need_answers=need_answers)
    if not (test_files := find_split(path, "test")):
        raise missing_split(path, "test", "name the file you mean")
    return read_questions(test_files, need_answers=need_answers)


def files_of(*sources: Paths | None) -> list[Path]:
    """Return the files that these sources may be read from, so that no command replaces one."""
    files = []
    for source in filter(None, sources):
        if not isinstance(source, str | Path):
            files += files_of(*source)
            continue
        name = str(source).partition(":task=")[0]
        path = Path(name)
        if name in public_sets.PUBLIC and not path.exists():
            path = cache_folder() / name
        if path.is_dir():
            splits = split_files(tasks.task_folder(path) or path)
            files += files_of(*splits) if splits else entries(path)
        else:
            files.append(path)
    return files


def is_one_file(source: str | Path) -> bool:
    """Tell whether this is a single set of questions: a file, or a folder for one split."""
    path = Path(source)
    if _names_generated(source) or not _exists(path):
        return False
    if not path.is_dir() or question_files(path):
        return True
    own_part = part_of(path)
    if display_name(path).lower() not in USUAL_NAMES.get(own_part or "", ()):
        return False
    return all(part_of(entry) in (None, own_part) for entry in entries(path))


def _exists(path: Path) -> bool:
    return path == STDIN or path.exists()


def _names_generated(source: str | Path) -> bool:
    return isinstance(source, str) and is_generated(source)


def _locate_task(source: str | Path) -> tuple[Path, str | None]:
    """Return a path, and the task's number if the source is like `FOLDER:task=2`."""
    name, has_task, task = str(source).rpartition(":task=")
    if not has_task or _exists(Path(source)):
        return _locate(source), None
    if not tasks.task_folder(path := _locate(name)):
        raise UserError(f"{name} is not a folder of bAbI's files, so it has no task {task}")
    return path, task


def _locate(source: str | Path) -> Path:
    """Return a path that exists, or else a public set's folder in the cache."""
    if source != "" and _exists(Path(source)):
        return Path(source)
    if source == public_sets.VECTORS:
        raise UserError(f"{source} is word vectors, not questions; give a file to --embeddings")
    if str(source) in public_sets.PUBLIC:
        return public_sets.get(str(source))
    names = ", ".join(name for name in (*NAMES, *public_sets.PUBLIC) if name != public_sets.VECTORS)
    raise UserError(f"{source or repr('')}: no such file, folder or data set (the sets: {names})")


def _from_files(
    name: str | None, train: Questions, dev: Questions | None, test: Questions | None
) -> Dataset:
    # The small files are read first, so that a mistake in them shows at once.
    test_split = None if test is None else read_questions(test)
    dev_split = None if dev is None else read_questions(dev)
    train_split = read_questions(train)
    return separate(name or train_split.name, train_split, dev_split, test_split)
