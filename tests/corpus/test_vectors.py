import gzip
import random

import numpy as np
import pytest

from minimemnet import UserError
from minimemnet.corpus.vectors import read_vectors

GOOD = "the 0.5 -1\ncafé 2e-1 3\nunused 7 8\n"


def as_lists(vectors):
    return {word: vector.tolist() for word, vector in vectors.items()}


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        "3 2\n" + GOOD.replace("\n", " \n"),
        "\ufeff\n" + GOOD.replace("\n", "\r\n\r\n").rstrip(),
        GOOD.replace(" ", "\t"),
        "  " + GOOD.replace(" ", "   "),
        GOOD.replace("é", "e\u0301"),
        GOOD + ". . . 1 2\n\xa0 1 2\n",
        "The 9 9\n" + GOOD.replace("café", "Café") + "THE 9 9\nCAFÉ 9 9\nthe 9 9\n",
    ],
)
def test_only_the_words_asked_for(save, text):
    vectors = read_vectors(save(text), ["the", "café", "absent"])
    assert as_lists(vectors) == {"the": [0.5, -1], "café": [np.float32(0.2), 3]}
    assert vectors["the"].dtype == np.float32


def test_random_vectors_read_back_exactly(save):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        table = rng.normal(size=(30, rng.integers(1, 9))).astype(np.float32).tolist()
        written = {f"слово{number}": row for number, row in enumerate(table)}
        text = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in written.items())
        words = random.Random(seed).sample(list(written), 9)
        vectors = read_vectors(save(gzip.compress(text.encode()), "vectors.gz"), words)
        assert as_lists(vectors) == {word: written[word] for word in words}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD + "other 1\n", "line 4: 1 numbers where 2 are expected"),
        (GOOD + "other 1 2 3\n", "line 4: 3 numbers where 2 are expected"),
        ("3 5\n" + GOOD, "line 2: 2 numbers where 5 are expected"),
        ("9 2\n" + GOOD, "line 4: the file is cut off"),
        (GOOD.replace("2e-1", "0,2"), "line 2: '0,2' is not a number"),
        (GOOD.replace("2e-1", "nan"), "line 2: 'nan' is not a finite number"),
        (GOOD.replace("2e-1", "1e60"), "line 2: '1e60' is not a finite number"),
        ("Once upon a time\n", "line 1: 'upon' is not a number"),
        ("the,0.5,-1\n", "line 1: expected a word and then its numbers"),
        (b"1 2\nthe \0\0\x80?\0\0\0@", "line 2: this is not UTF-8 text"),
        ("\n", "holds no word vector"),
    ],
)
def test_a_wrong_file(save, content, cause):
    with pytest.raises(UserError, match=cause):
        read_vectors(save(content), ["the", "café"])


def test_a_binary_file_is_known_by_its_name(save):
    with pytest.raises(UserError, match="binary vectors are not read"):
        read_vectors(save(b"1 2\n", "news.bin"), ["the"])


def test_real_glove(real_data):
    vectors = read_vectors(real_data / "glove" / "glove.6B.50d.10k.txt", ["the", ",", "qqq"])
    assert {word: vector.shape for word, vector in vectors.items()} == {"the": (50,), ",": (50,)}


@pytest.mark.parametrize(
    ("row", "cause"), [(b"na\xc3 1 2", "this is not UTF-8"), (b"  1 2", "the row's word is blank")]
)
def test_a_row_with_an_odd_word_is_skipped_and_counted(save, capsys, row, cause):
    vectors = read_vectors(save(b"3 2\nthe 1 2\n" + row + b"\nend 3 4\n"), ["the", "end"])
    assert as_lists(vectors) == {"the": [1, 2], "end": [3, 4]}
    warning = capsys.readouterr().err
    assert "skipped 1 of 3 rows" in warning and f"line 3: {cause}" in warning
    with pytest.raises(UserError, match=f"line 2: {cause}.*9 of 10 rows"):
        read_vectors(save(b"the 1 2\n" + (row + b"\n") * 9), ["the"])


def test_one_row_of_another_width_among_hundreds_is_skipped_unless_it_is_the_last(save, capsys):
    rows = "".join(f"w{number} 1 2\n" for number in range(200))
    assert list(read_vectors(save(rows + "odd 1\nend 3 4\n"), ["odd", "end"])) == ["end"]
    assert "line 201: 1 numbers where 2 are expected" in capsys.readouterr().err
    with pytest.raises(UserError, match="cut off"):
        read_vectors(save(rows + "odd 1"), ["w1"])
