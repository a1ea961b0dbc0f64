"""List the public data sets that can be downloaded, with their addresses and credits."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from minimemnet.corpus.cloze import cut_by_id, make_questions
from minimemnet.corpus.downloads import Remote, cache_folder, fetch, unpack
from minimemnet.corpus.files import read_text
from minimemnet.corpus.folders import write_folder
from minimemnet.corpus.formats.pubtator import read_abstracts
from minimemnet.corpus.raw_questions import collect
from minimemnet.corpus.tasks import TASKS
from minimemnet.support.atomic import atomic_entries
from minimemnet.support.console import warn


@dataclass(frozen=True)
class PublicSet:
    credit: str
    remotes: tuple[Remote, ...]
    prepare: Callable[[Sequence[Path], Path], None]  # from the downloaded files to a folder


def get(name: str) -> Path:
    """Return a public set's folder in the cache. It is downloaded and prepared on first use."""
    public = PUBLIC[name]
    warn(f"{name}: {public.credit}")
    folder = cache_folder() / name
    if not folder.exists():
        files = fetch(public.remotes)
        warn(f"{name}: preparing {folder}")
        with atomic_entries(folder.parent, updates=[name]) as new:
            (new / name).mkdir()
            public.prepare(files, new / name)
            if folder.exists():  # Another process has prepared it in the meantime.
                shutil.rmtree(new / name)
    return folder


def _prepare_abstracts(files: Sequence[Path], folder: Path) -> None:
    """Make questions from a PubTator file, or from the abstracts that the other files list."""
    corpus, *lists = files
    ids = {id for path in lists for id in read_text(path).split()}
    abstracts = [abstract for abstract in read_abstracts(corpus) if not lists or abstract.id in ids]
    whole = collect(corpus, make_questions(corpus, abstracts))
    if lists:  # This is the stand-in for CliCR, so it is scored by CliCR's rule.
        questions = tuple(replace(question, ignores_marks=True) for question in whole.questions)
        whole = replace(whole, questions=questions)
    write_folder(cut_by_id(whole), folder)


def _unpacked(credit: str, archive: Remote, *names: str) -> PublicSet:
    return PublicSet(credit, (archive,), lambda files, folder: unpack(files[0], names, folder))


def _medmentions_file(name: str, sha256: str) -> Remote:
    commit = "14578232bb6cdf290fea9dd7fee60a3e01ee6fd5"
    address = f"https://github.com/chanzuckerberg/MedMentions/raw/{commit}/full/data/{name}"
    return Remote(name, sha256, (address,))


_MEDMENTIONS_CREDIT = (
    "MedMentions, by Mohan and Li 2019, labelled by their professional annotators. Licence: CC0."
)
_MEDMENTIONS = (
    _medmentions_file(
        "corpus_pubtator.txt.gz", "95bebda2776e4cd8f59456af3d977eb7c640fa7997db64c112a18fb09158b1ce"
    ),
    _medmentions_file(
        "corpus_pubtator_pmids_dev.txt",
        "d03508c74df795000599509b997b7280c0ff5bc53b064547e98b29be8b616abd",
    ),
    _medmentions_file(
        "corpus_pubtator_pmids_test.txt",
        "fece5bcb8c61edf8de73884980b80daf274132ef6d69f0d195c0114acbfdd4ab",
    ),
)
_CBT = Remote(
    "cbt.tar.gz",
    "932df0cadc1337b2a12b4c696b1041c1d1c6d4b6bd319874c6288f02e4a61e92",
    (
        "http://parl.ai/downloads/cbt/cbt.tar.gz",
        "http://www.thespermwhale.com/jaseweston/babi/CBTest.tgz",
    ),
)
_GLOVE = Remote(
    "glove.6B.zip",
    "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
    ("https://downloads.cs.stanford.edu/nlp/data/glove.6B.zip",),
    mirrors=(
        (
            "https://huggingface.co/stanfordnlp/glove/resolve/"
            "1db2080b2d94def6e5b0386a523102f9d8849e9d/glove.6B.zip",
            "6471382cdd837544bf3ac72497a38715e845897d265b2b424b4761832009c837",
        ),
    ),
)
_BABI = Remote(
    "babi_tasks_1-20_v1-2.tar.gz",
    "84f5296ab9a1ad0dc9464e08c491d65cd08830fca3acae9ab86f75e0fb81573c",
    ("https://s3.amazonaws.com/text-datasets/babi_tasks_1-20_v1-2.tar.gz",),
)

VECTORS = "glove"  # the one name that holds no questions
PUBLIC = {
    "medmentions": PublicSet(_MEDMENTIONS_CREDIT, _MEDMENTIONS[:1], _prepare_abstracts),
    "medmentions-cloze": PublicSet(_MEDMENTIONS_CREDIT, _MEDMENTIONS, _prepare_abstracts),
    **{
        f"cbt-{kind.lower()}": _unpacked(
            "The Children's Book Test, by Hill, Bordes, Chopra and Weston 2016. "
            "Licence: GNU Free Documentation License 1.3.",
            _CBT,
            *(f"cbtest_{kind}_{part}.txt" for part in ("train", "valid_2000ex", "test_2500ex")),
        )
        for kind in ("NE", "CN", "V", "P")
    },
    "babi": _unpacked(
        "The bAbI tasks 1.2, generated text by Weston et al. 2015. Licence: CC BY 3.0.",
        _BABI,
        *(
            f"en/qa{number}_{task}_{part}.txt"
            for number, task in enumerate(TASKS, 1)
            for part in ("train", "test")
        ),
    ),
    VECTORS: _unpacked(
        "GloVe 6B word vectors, by Pennington, Socher and Manning 2014. Licence: PDDL 1.0.",
        _GLOVE,
        *(f"glove.6B.{width}d.txt" for width in (50, 100, 200, 300)),
    ),
}
