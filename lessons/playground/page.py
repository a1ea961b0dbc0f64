"""Put the trained models, the examples and the scripts together in one HTML file."""

import json
from pathlib import Path
from string import Template

from lessons import memnet
from lessons.kit.plain import records
from lessons.playground.examples import NEW_NAMES, scores_and_examples
from lessons.playground.tables import NAMES_KEPT, SCALE, train_tables
from minimemnet import load_data
from minimemnet.support.atomic import write_text

FOLDER = Path(__file__).parent
CANDIDATES = 6  # so few that a story fits a screen
SOURCE = f"toy-stories:questions=3000,candidates={CANDIDATES},paraphrase=0.4,bias=0.5"


def write_playground(path: Path) -> None:
    data = load_data(SOURCE)
    assert data.test is not None
    train = [memnet.parse(record) for record in records(data.train.questions)]
    dev = [memnet.parse(record) for record in records(data.dev.questions)]
    tables = {name: train_tables(name, train, dev) for name in memnet.MODELS}
    scores, examples = scores_and_examples(tables, records(data.test.questions))
    models = {
        name: {
            "tables": tables[name],
            "anonymized": design.anonymized,
            "point": design.point,
            "scores": scores[name],
        }
        for name, design in memnet.MODELS.items()
    }
    content = {"models": models, "examples": examples, "newNames": NEW_NAMES}
    page = Template(_read("page.html")).substitute(
        style=_read("page.css"),
        content=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
        network=_read("network.js"),
        view=_read("view.js"),
        scale=SCALE,
        candidates=CANDIDATES,
        chance=round(100 / CANDIDATES),
        train_questions=f"{len(train):,}",
        test_questions=f"{len(data.test.questions):,}",
        names_kept=NAMES_KEPT,
    )
    write_text(path, page)


def _read(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")
