"""Save and load `model.npz` and `checkpoint.npz`. docs/runs.md describes the format."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minimemnet.backend import Array, Backend, get_backend
from minimemnet.corpus.overlap import UsedQuestions
from minimemnet.models.base import AnyModel, Model
from minimemnet.models.variants import vary
from minimemnet.nn.gradients import Weights
from minimemnet.runs import format_1
from minimemnet.runs.archive import Archive, open_archive, write_archive
from minimemnet.settings import Settings
from minimemnet.support.atomic import atomic_entries
from minimemnet.support.errors import UserError
from minimemnet.training.origin import Origin
from minimemnet.training.registry import MODELS, build_model, find_model
from minimemnet.training.run import Run
from minimemnet.training.trainer import Trainer
from minimemnet.training.user_models import user_parts, weights_of
from minimemnet.training.vector_file import VectorFile
from minimemnet.training.vocabulary import Vocabulary

MODEL, CHECKPOINT = "model.npz", "checkpoint.npz"


def save_model(run: Run, folder: Path) -> None:
    vocabulary, origin = run.vocabulary, run.origin
    header = {
        "settings": asdict(run.settings),
        **_user_parts(run),
        "epoch": run.epoch,
        "data": origin.name,
        "generated": origin.generated,
        "fingerprint": origin.fingerprint,
        "answers": sorted(origin.answers),
        "entities": sorted(origin.entities),
        "words": vocabulary.words,
        "labels": vocabulary.labels,
        "spare_words": list(vocabulary.spare_vectors),
    }
    if run.vector_file:
        header["words_without_vector"] = sorted(run.vector_file.words_without_vector)
        header["vectors_digest"] = run.vector_file.digest
    spare = np.array(list(vocabulary.spare_vectors.values()), np.float32)
    arrays = {f"weights/{name}": weight for name, weight in run.weights.items()}
    arrays["spare_vectors"] = spare.reshape(len(spare), run.settings.dim)
    arrays["used_questions"] = np.array(sorted(origin.used.digests), np.uint64)
    write_archive(folder / MODEL, "model", header, arrays, run.backend)


def load_run(
    path: str | os.PathLike[str],
    backend: str | Backend = "numpy",
    model: str | AnyModel | Sequence[str | AnyModel] | None = None,
    embeddings: str | os.PathLike[str] | Sequence[str] | None = None,
) -> Run:
    """Open a run folder, or its `model.npz`, on either backend.

    A run of a user's own model needs `model`, or a list that holds it: no file is ever run
    because a saved run names it. A run that started from pretrained vectors needs their file as
    `embeddings`, once it meets new words.
    """
    given = [model] if isinstance(model, str | Model) else model or []
    offered = [find_model(each) for each in given]
    backend, path = get_backend(backend), Path(path)
    file = path / MODEL if path.is_dir() else path
    if not file.is_file():
        raise UserError(f"{file} does not exist; give a run folder that `train` wrote")
    with open_archive(file, "model") as archive:
        header, settings = archive.header, _settings(archive)
        words, labels = _texts(header["words"]), _texts(header["labels"])
        vocabulary = Vocabulary(words, labels, spare_vectors(archive))
        run = Run(settings, _model(archive, offered), backend, vocabulary, _origin(archive), {})
        run.weights, run.epoch = _weights(archive, run), int(header["epoch"])
        run.vector_file = vector_file(archive)
    if run.vector_file:
        run.settings = replace(settings, embeddings=run.vector_file.name)
        paths = [embeddings] if isinstance(embeddings, str | os.PathLike) else embeddings or []
        run.vector_file.choose_among([Path(each) for each in paths])
    run.folder = file.parent
    return run


def restore_best(run: Run, folder: Path) -> None:
    """Put the saved weights in place of the run's own, without holding both at once."""
    run.weights = {}
    with open_archive(folder / MODEL, "model") as archive:
        run.weights, run.epoch = _weights(archive, run), archive.header["epoch"]


def save_in_current_format(trainer: Trainer, folder: Path) -> None:
    """Save both files of a restored run again, so that an old format is migrated only once."""
    best = replace(trainer.run)
    restore_best(best, folder)
    with atomic_entries(folder, updates=(MODEL, CHECKPOINT)) as new:
        save_model(best, new)
        save_checkpoint(trainer, new)


def best_epoch(folder: Path) -> int:
    """Return the epoch of the saved model, or 0 if there is none."""
    if not (folder / MODEL).exists():
        return 0
    with open_archive(folder / MODEL, "model") as archive:
        return int(archive.header["epoch"])


class Start(NamedTuple):
    settings: Settings
    fingerprint: str  # of the data
    version: int  # of the format


def saved_start(folder: Path, model: str | AnyModel | None) -> Start | None:
    """Return what the run in `folder` started from, if it has saved anything."""
    start, offered = None, [] if model is None else [find_model(model)]
    for kind, name in (("model", MODEL), ("checkpoint", CHECKPOINT)):  # The second is newer.
        if (folder / name).exists():
            with open_archive(folder / name, kind) as archive:
                header = archive.header
                start = Start(_settings(archive), header["fingerprint"], header["version"])
                _model(archive, offered)  # This refuses a missing or a different model.
                if damaged := archive.members.testzip():  # Find damage before the training.
                    raise ValueError(f"{damaged} fails its checksum")
    return start


def save_checkpoint(trainer: Trainer, folder: Path) -> None:
    run = trainer.run
    header = {
        "settings": asdict(run.settings),
        **_user_parts(run),
        "fingerprint": run.origin.fingerprint,
        "history": trainer.history,
        "steps": trainer.optimizer.t,
        "random_state": trainer.rng.bit_generator.state,
    }
    write_archive(folder / CHECKPOINT, "checkpoint", header, _state(trainer), run.backend)


def restore_checkpoint(trainer: Trainer, folder: Path) -> None:
    with open_archive(folder / CHECKPOINT, "checkpoint") as archive:
        trainer.history[:] = archive.header["history"]
        trainer.optimizer.t = int(archive.header["steps"])
        trainer.rng.bit_generator.state = archive.header["random_state"]
        for name, array in _state(trainer).items():
            array[...] = _read_weight(archive, name, trainer.run)


def _state(trainer: Trainer) -> Weights:
    groups = {"weights": trainer.run.weights, "m": trainer.optimizer.m, "v": trainer.optimizer.v}
    return {f"{group}/{name}": a for group, arrays in groups.items() for name, a in arrays.items()}


def _user_parts(run: Run) -> dict[str, list[str]]:
    return {"user_parts": sorted(names)} if (names := user_parts(run.model)) else {}


def _model(archive: Archive, offered: Sequence[tuple[AnyModel, Settings]]) -> AnyModel:
    """Return the run's built-in model, or else the offered one with the same parts and weights."""
    settings, parts = _settings(archive), set(archive.header.get("user_parts", ()))
    if settings.model in MODELS:
        return build_model(settings)
    files = archive.members.namelist()
    weights = {name[8:-4] for name in files if name.startswith("weights/")}
    for base, _ in sorted(offered, key=lambda pair: pair[1].model != settings.model):
        with suppress(UserError):
            model = vary(base, settings)
            if (user_parts(model), set(weights_of(model, settings))) == (parts, weights):
                return model
    has = f"with the parts {', '.join(sorted(parts))} and" if parts else "with"
    remedy = "what --model names is another" if offered else "give it as --model FILE.py:NAME"
    if not parts and not offered:
        remedy += ", or upgrade if a newer minimemnet has a model of that name"
    raise UserError(
        f"it is a run of your own model {settings.model!r}, {has} the weights "
        f"{', '.join(sorted(weights))}; {remedy}"
    )


def _origin(archive: Archive) -> Origin:
    header = archive.header
    name, fingerprint = header["data"], header["fingerprint"]
    used: UsedQuestions
    if header["version"] == 1:
        used = format_1.UsedFile(fingerprint)
    else:
        used = UsedQuestions(saved_digests=archive.digests("used_questions"))
    answers, entities = frozenset(header["answers"]), frozenset(header["entities"])
    return Origin(name, header["generated"], fingerprint, answers, entities, used)


def spare_vectors(archive: Archive) -> dict[str, Array]:
    words = archive.header["spare_words"]
    vectors = archive.floats("spare_vectors", (len(words), _settings(archive).dim))
    return dict(zip(words, vectors, strict=True))


def vector_file(archive: Archive) -> VectorFile | None:
    header, name = archive.header, _settings(archive).embeddings
    if name is None:
        return None
    if header["version"] == 1:
        return format_1.vector_file(name)
    without_vector = set(_texts(header["words_without_vector"]))
    return VectorFile(name, Path(name), without_vector, header["vectors_digest"])


def _settings(archive: Archive) -> Settings:
    saved = archive.header["settings"]
    for name in saved.keys() - {setting.name for setting in fields(Settings)}:
        raise UserError(f"it has the setting {name!r} of a newer minimemnet, so please upgrade")
    return Settings(**saved)


def _weights(archive: Archive, run: Run) -> Weights:
    names = run.model.weights(run.settings)
    return {name: _read_weight(archive, f"weights/{name}", run) for name in names}


def _read_weight(archive: Archive, member: str, run: Run) -> Array:
    """Read a weight, or one of Adam's moments for it, onto the run's device."""
    name = member.partition("/")[2]
    saved_shape = run.vocabulary.shape(run.model.weights(_settings(archive))[name])
    shape = run.vocabulary.shape(run.model.weights(run.settings)[name])
    array = archive.floats(member, saved_shape)
    if shape != saved_shape:  # a forest has a row for each tree, so more epochs need more rows
        array = array.copy()
        array.resize(shape, refcheck=False)  # the new rows are zeros
    return run.backend.to_device(array)


def _texts(names: Any) -> list[str]:
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("the vocabulary is not a list of words")
    return names
