import pytest

from minimemnet import UserError, load_data
from minimemnet.corpus.sources import load_split
from tests.corpus.samples import jsonl, separate_questions

SMALL = "toy-stories:questions=40"


def sizes(data):
    return [split and len(split.questions) for split in (data.train, data.dev, data.test)]


@pytest.mark.parametrize(
    "names",
    [
        ("train1.0.json", "dev1.0.json", "test1.0.json"),
        ("cbtest_NE_train.txt", "cbtest_NE_valid_2000ex.txt", "cbtest_NE_test_2500ex.txt"),
        ("train-00000-of-00001.jsonl", "validation-00000-of-00001.jsonl", "test-00000.jsonl"),
        ("MyTrain.jsonl", "VAL.JSONL", "class test.jsonl"),
    ],
)
def test_a_folder_with_the_usual_names(save, tmp_path, names):
    for name, count in zip(names, (5, 3, 2), strict=True):
        save(separate_questions(count).replace("cold", f"cold {count}"), name)
    for other in "README.md", "cbt_valid.txt", ".train.swp", f"{names[0]}~":
        save("Once upon a time.", other)
    save(b"PK\3\4\0", "train.xlsx")
    assert sizes(load_data(tmp_path)) == [5, 3, 2]
    assert load_split(tmp_path).name == names[2]


def test_dev_is_cut_from_the_training_file_and_test_is_optional(save, tmp_path):
    path = save(separate_questions(20) + jsonl({"answer": "Bo"}), "train.jsonl")
    for data in load_data(train=path), load_data(tmp_path):
        assert sizes(data) == [16, 4, None]
        assert data.dev.name == "train.jsonl (dev part)" and len(data.train.skipped) == 1


def test_one_file_is_split_to_train_on_and_is_whole_to_score_on(save):
    path = save(separate_questions(20))
    assert sizes(load_data(path)) == [14, 2, 4]
    assert len(load_split(path).questions) == 20


def test_a_generated_set():
    assert load_split(SMALL).name == load_data(SMALL).test.name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"source": SMALL, "train": "a"}, "but not both"),
        ({"source": SMALL, "test": "a"}, "but not both"),
        ({"dev": "a"}, "need --train"),
        ({"source": "toy-clinc"}, "no such file, folder or data set .*toy-clinic.*cbt-ne"),
        ({"source": ""}, "no such file"),
        ({"source": "glove"}, "word vectors, not questions"),
    ],
)
def test_an_impossible_request(arguments, cause):
    with pytest.raises(UserError, match=cause):
        load_data(**arguments)


def test_a_folder_that_lacks_a_split_or_has_it_twice(save, tmp_path):
    save(jsonl({}), "valid.jsonl")
    with pytest.raises(UserError, match=r'"train" in its name \(it holds valid.jsonl\).*--train'):
        load_data(tmp_path)
    with pytest.raises(UserError, match='"test" in its name'):
        load_split(tmp_path)
    save(jsonl({}), "train_a.jsonl")
    save(jsonl({}), "train_b.jsonl")
    with pytest.raises(UserError, match=r"the train split \(train_a.jsonl, train_b.jsonl\)"):
        load_data(tmp_path)
