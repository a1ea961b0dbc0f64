"""Downloads, against a server on loopback. No test here reaches any other address."""

import dataclasses
import gzip
import hashlib
import io
import ssl
import tarfile
import threading
import urllib.error
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from minimemnet import UserError, load_data
from minimemnet.corpus import downloads, public_sets
from minimemnet.corpus.downloads import Remote, fetch, unpack
from tests.corpus.samples import as_cbt, random_samples
from tests.corpus.test_pubtator import documents, numbered_documents

CONTENT = b"0123456789" * 20_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path == "/silent":
            self.server.finished.wait()
        elif self.path in self.server.files:
            body = self.server.files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:1000] if self.path == "/cut" else body)
        elif self.path != "/hang-up":
            self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MINIMEMNET_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(cache, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {
            "/good": CONTENT,
            "/cut": CONTENT,
            "/other": CONTENT[::-1],
            "/page": b"\n<!DOCTYPE html><p>Please log in",
        }
        server.requests, server.finished = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def remote(server, *paths, name="set.bin", content=CONTENT):
    addresses = tuple(f"http://127.0.0.1:{server.server_port}{path}" for path in paths)
    return Remote(name, hashlib.sha256(content).hexdigest(), addresses)


@pytest.fixture
def publish(server, monkeypatch):
    """Serves our own files in place of a public set's, and leaves no other public set."""

    def serve(name, *contents):
        public, remotes = public_sets.PUBLIC[name], []
        for real, content in zip(public.remotes, contents, strict=True):
            server.files[f"/{real.name}"] = content
            remotes.append(remote(server, f"/{real.name}", name=real.name, content=content))
        monkeypatch.setattr(
            public_sets, "PUBLIC", {name: dataclasses.replace(public, remotes=remotes)}
        )

    return serve


def tar_of(files, link=None):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in files.items():
            item = tarfile.TarInfo(name)
            item.size = len(content)
            tar.addfile(item, io.BytesIO(content))
        if link:
            item = tarfile.TarInfo(link)
            item.type, item.linkname = tarfile.SYMTYPE, "../outside"
            tar.addfile(item)
    return packed.getvalue()


def zip_of(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def test_a_file_is_downloaded_once_from_the_first_address_that_has_it(server, cache):
    for _ in range(2):
        (path,) = fetch([remote(server, "/cut", "/good")])
        assert path.read_bytes() == CONTENT
    assert server.requests == ["/cut", "/good"] and files_in(cache) == ["downloads/set.bin"]


def test_a_mirror_has_its_own_checksum(server):
    other = remote(server, "/other", content=CONTENT[::-1])
    (good,) = remote(server, "/good").addresses
    mirrors = (good, other.sha256), (*other.addresses, other.sha256)
    for _ in range(2):
        (path,) = fetch([dataclasses.replace(remote(server, "/absent"), mirrors=mirrors)])
        assert path.read_bytes() == CONTENT[::-1]
    assert server.requests == ["/absent", "/good", "/other"]


def test_a_certificate_error_names_its_remedy(server, monkeypatch):
    def refuse(*_, **__):
        raise urllib.error.URLError(ssl.SSLCertVerificationError("no local issuer certificate"))

    monkeypatch.setattr("urllib.request.urlopen", refuse)
    with pytest.raises(UserError, match=r'macOS, run "Install Certificates\.command"'):
        fetch([remote(server, "/good")])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/cut", "the connection was cut with 199,000 bytes to go"),
        ("/hang-up", "the connection was cut"),
        ("/other", "the checksum is wrong"),
        ("/absent", "the server answered 404"),
        ("/page", "an HTML page came in place of the file"),
        ("/silent", "timed out"),
    ],
)
def test_a_failed_download_leaves_nothing(server, cache, monkeypatch, path, cause):
    if path == "/silent":
        monkeypatch.setattr(downloads, "TIMEOUT", 0.2)
    with pytest.raises(UserError, match=cause):
        fetch([remote(server, path)])
    assert list((cache / "downloads").iterdir()) == []


def test_offline_the_message_says_where_each_file_comes_from_and_goes(server, cache):
    remotes = [remote(server, f"/{name}", name=name) for name in ("one", "two")]
    server.shutdown()
    server.server_close()
    with pytest.raises(UserError, match="no connection") as caught:
        fetch(remotes)
    for wanted in remotes:
        path = cache / "downloads" / wanted.name
        assert f"{wanted.addresses[0]} as {path}" in str(caught.value)
        path.write_bytes(CONTENT)
    assert len(fetch(remotes)) == 2
    path.write_bytes(CONTENT[:-1])
    with pytest.raises(UserError, match="two: its checksum is wrong"):
        fetch(remotes)


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_an_archive_cannot_write_outside_its_folder(save, tmp_path, pack):
    archive = save(pack({"../wanted": b"yes", "../other": b"", f"{tmp_path}/root": b""}), "archive")
    (tmp_path / "out").mkdir()
    unpack(archive, ["wanted"], tmp_path / "out")
    assert files_in(tmp_path) == ["archive", "out/wanted"]


def test_a_link_in_an_archive_is_not_followed(save, tmp_path):
    with pytest.raises(UserError, match="has no file wanted"):
        unpack(save(tar_of({}, link="wanted")), ["wanted"], tmp_path)


def test_cbt_by_name(publish, server, cache, command):
    parts = {"train": 5, "valid_2000ex": 3, "test_2500ex": 2}
    files = {
        f"./CBTest/data/cbtest_{kind}_{part}.txt": as_cbt(random_samples(part, n + more)).encode()
        for more, kind in enumerate(["NE", "V"])
        for part, n in parts.items()
    }
    publish("cbt-v", tar_of(files))
    status, out, err = command("data", "get", "cbt-v")
    assert (status, out) == (0, f"{cache / 'cbt-v'}\n")
    assert "Hill" in err and "Licence: GNU Free Documentation License" in err
    data = load_data("cbt-v")
    assert [len(split.questions) for split in (data.train, data.dev, data.test)] == [6, 4, 3]
    assert (data.name, len(server.requests)) == ("cbt-v", 1)


def test_a_set_that_cannot_be_prepared_leaves_no_folder(publish, cache):
    publish("cbt-ne", tar_of({"cbtest_NE_train.txt": b"1 a"}))
    with pytest.raises(UserError, match="has no file cbtest_NE_valid"):
        load_data("cbt-ne")
    assert files_in(cache) == ["downloads/cbt.tar.gz"]


@pytest.mark.parametrize(
    ("name", "lists", "train"),
    [("medmentions", [], ["10", "11"]), ("medmentions-cloze", [b"11\n17\n", b"18\n"], ["11"])],
)
def test_medmentions_by_name(publish, name, lists, train):
    publish(name, gzip.compress(numbered_documents([10, 11, 17, 18]).encode()), *lists)
    data = load_data(name)
    assert [documents(split) for split in (data.train, data.dev, data.test)] == [
        train,
        ["17"],
        ["18"],
    ]


def test_glove_by_name(publish, cache, command):
    publish("glove", zip_of({f"glove.6B.{width}d.txt": b"a 1" for width in (50, 100, 200, 300)}))
    assert command("data", "get", "glove")[0] == 0
    assert (cache / "glove" / "glove.6B.50d.txt").read_bytes() == b"a 1"


def test_babi_takes_the_english_files_with_a_thousand_questions(publish):
    story = "1 Oona ran to {0} to {1}.\n2 Where is Oona?\t{0}\t1\n"
    story += "1 Piet ran to {1}.\n2 Who ran?\tPiet\t1\n"
    files = {
        f"tasks_1-20_v1-2/{folder}/qa{number}_{task}_{part}.txt": story.format(
            word, f"{part} {number}"
        ).encode()
        for folder, word in (("hn", "other"), ("en", "wanted"), ("en-10k", "large"))
        for number, task in enumerate(public_sets.TASKS, 1)
        for part in ("train", "test")
    }
    publish("babi", tar_of(files))
    assert [q.target for q in load_data("babi").test.questions] == ["wanted", "piet"] * 20
    assert load_data("babi:task=7").name == "babi task 7"
