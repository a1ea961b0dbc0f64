"""The paper's finding on real text. The margins are wide: this is no benchmark."""

from minimemnet import fit, load_data

STAGES = ("max-freq", "vanilla", "pointer", "anonymized", "attention-feat")


def exact_match(data, epochs):
    scores = {name: fit(data, name, epochs=epochs).metrics["test"] for name in STAGES}
    assert {s["all"]["n"] for s in scores.values()} == {len(data.test.questions)}
    return [{name: s[group]["em"] for name, s in scores.items()} for group in scores["vanilla"]]


def test_medmentions_cloze(real_data):
    every, seen, unseen = exact_match(load_data(real_data / "medmentions-cloze"), epochs=2)
    assert every["vanilla"] < every["max-freq"] < every["anonymized"] < every["attention-feat"]
    assert unseen["vanilla"] < seen["vanilla"] / 3
    assert abs(seen["pointer"] - unseen["pointer"]) < 4
    assert every["pointer"] > 20


def test_cbt_ne_trained_on_the_validation_file(real_data):
    train, test = (real_data / f"cbt/cbtest_NE_{n}ex.txt" for n in ("valid_2000", "test_2500"))
    data = load_data(train=train, test=test)
    every, _, _ = exact_match(data, epochs=5)
    assert len(data.test.questions) == 2500
    assert len({question.target for question in data.test.questions}) == 422
    assert abs(every["max-freq"] - 35.2) < 1
    assert every["vanilla"] < every["max-freq"] < every["pointer"]
