import pytest

from minimemnet import UserError
from minimemnet.corpus.loading import read_questions


@pytest.fixture
def save(tmp_path):
    """Writes text, as UTF-8 with its line ends untouched, or bytes, and gives the path."""

    def write(content, name="questions.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(save):
    return lambda *args: read_questions(save(*args))


@pytest.fixture
def refusal(save):
    """Gives the message with which a file is refused, after checking that it names the file."""

    def message(*args):
        path = save(*args)
        with pytest.raises(UserError) as caught:
            read_questions(path)
        assert str(caught.value).startswith(str(path))
        return str(caught.value).removeprefix(str(path))

    return message
