import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from halfknown.core.errors import InputError
from halfknown.tables.embeddings.pretrained import Embedding, Pretrained

OLD, NEW = "a" * 40, "b" * 40
FILES = ["config.json", "model.safetensors", "1_Pooling/config.json", "pytorch_model.bin", "run.py"]


class Hub(BaseHTTPRequestHandler):
    """Serves one model, us/tiny, each of whose files holds its own address."""

    def do_GET(self):
        path, commit = self.path.partition("?")[0], self.server.main
        body, headers = path.encode(), {}
        if "us/tiny" not in path:
            return self.send_error(404)
        if "/revision/" in path:
            body = json.dumps({"id": "us/tiny", "sha": commit}).encode()
        elif "/tree/" in path:
            commit, names = path.rpartition("/")[2], self.server.files
            files = [(name, f"/us/tiny/resolve/{commit}/{name}".encode()) for name in names]
            listed = [
                {"type": "file", "path": n, "size": len(c), "oid": hashlib.sha1(c).hexdigest()}
                for n, c in files
            ]
            body = json.dumps(listed).encode()
        else:
            headers = {"X-Repo-Commit": path.split("/")[4], "ETag": hashlib.sha1(body).hexdigest()}
        self.send_response(200)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        return self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.main, server.files = OLD, FILES
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        download = partial(
            huggingface_hub.snapshot_download, endpoint=address, cache_dir=tmp_path, token=False
        )
        monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


def test_neither_code_nor_pickles_are_fetched(hub):
    folder = Pretrained.find("us/tiny").folder
    assert [name for name in FILES if (folder / name).exists()] == FILES[:3]


def test_a_saved_model_keeps_to_its_revision(hub):
    trained = Pretrained.find("us/tiny")
    record = Embedding.from_json(Embedding.from_model("text", trained, 8).to_json())
    hub.main = NEW
    assert Pretrained.find("us/tiny").revision == NEW
    assert record.pretrained(None) == trained
    with pytest.raises(InputError, match="not those of the embedding model of training"):
        record.pretrained("us/tiny")


def test_an_unknown_model(hub):
    with pytest.raises(InputError, match=r"no such model or refuses it \(HTTP 404\)"):
        Pretrained.find("us/other")
    with pytest.raises(InputError, match=r"no folder \./my/model"):
        Pretrained.find("./my/model")


def test_without_the_hub_only_what_was_fetched_before_works(hub):
    before = Pretrained.find("us/tiny")
    hub.shutdown()
    hub.server_close()
    assert Pretrained.find("us/tiny") == before
    with pytest.raises(InputError, match=r"^Cannot fetch us/other .*check the connection.*\.$"):
        Pretrained.find("us/other")


@pytest.mark.parametrize(
    "change",
    [{"medium": "sound"}, {"model": 1}, {"dimensions": 10**9}, {"revision": []}, {"recipe": 9}],
)
def test_a_damaged_record_is_refused(change):
    with pytest.raises(InputError, match="damaged"):
        Embedding.from_json(Embedding("text", "us/tiny", OLD, "0", 8).to_json() | change)


@pytest.mark.parametrize("has_list", [True, False])
def test_without_the_hub_a_partial_download_is_refused(hub, has_list):
    folder = Pretrained.find("us/tiny").folder
    hub.shutdown()
    hub.server_close()
    (folder / "1_Pooling/config.json").unlink()
    if not has_list:  # moved, as the client also remembers the list by its place
        shutil.rmtree(folder.parents[1] / "trees")
        shutil.move(folder.parents[1], folder.parents[2] / "models--us--moved")
    with pytest.raises(InputError, match=r"only partly downloaded.*run again when online"):
        Pretrained.find("us/tiny" if has_list else "us/moved")


def test_a_dense_layer_on_the_hub_is_noticed(hub):
    hub.files = [*FILES, "modules.json", "2_Dense/config.json", "2_Dense/model.safetensors"]
    with pytest.raises(InputError, match="has a Dense layer"):
        Pretrained.find("us/tiny")
