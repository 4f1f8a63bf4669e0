import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from halfknown.tables.dataset import open_for_training
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.marking import Marking, locate_positives
from halfknown.tables.pu_dataset import read_one_table, read_two_tables
from halfknown.tables.sample import ForcedRows
from halfknown.tables.sources import job_context

COLOURS = {"red": (200, 40, 40), "blue": (40, 40, 200)}
TOPICS = {"pets": ["cat", "dog", "pet", "vet"], "money": ["bank", "loan", "rate", "cash"]}
BY_IMAGE, BY_TEXT = "--embedding-model image", "--embedding-model text"


@pytest.fixture(autouse=True)
def write(shell, tiny, embedding_here):
    """Writes numbered files of one colour or topic, each unlike any other."""
    for model in ("image", "text"):
        shutil.copytree(tiny / model, model)
    rng = np.random.default_rng(0)

    def files(stem, kind, count):
        Path(f"{stem}0").parent.mkdir(parents=True, exist_ok=True)
        for number in range(count):
            if kind in TOPICS:
                Path(f"{stem}{number}.txt").write_text(sentence(kind, rng))
            else:
                pixels = np.add(COLOURS[kind], rng.integers(-40, 40, (16, 16, 3)))
                Image.fromarray(pixels.astype(np.uint8)).save(f"{stem}{number}.png")

    return files


def sentence(topic, rng):
    return " ".join(rng.choice([*TOPICS[topic], "the"], 12))


def scored(shell, data):
    result = shell.run(f"score saved {data} --out new.csv")
    assert result.exit_code == 0, result.output
    return pd.read_csv("new.csv")


def save(shell):
    """Keeps the model, and clears the way for a refusal."""
    (shell.out / "model.halfknown").rename("saved")
    shutil.rmtree(shell.out)


def test_two_folders_of_images_and_then_a_third(shell, write):
    write("known/red", "red", 20)
    write("rest/red", "red", 20)  # the same names, but other images
    write("rest/deep/blue", "blue", 40)
    shutil.copy("known/red0.png", "rest/copy.png")
    Path("rest/broken.jpg").write_text("no image")
    scores, summary, output = shell.results(f"find --positives known --unlabeled rest {BY_IMAGE}")
    assert set(scores["path"][:20]) == {f"red{n}.png" for n in range(20)}
    assert set(scores["path"][20:]) == {f"deep/blue{n}.png" for n in range(40)}
    assert summary["skipped"] == [{"path": "rest/broken.jpg", "reason": "is damaged, or no image"}]
    assert "Skipped 'broken.jpg' in rest" in output
    assert list(summary["columns"]) == ["path", "image"]
    assert summary["columns"]["image"]["embedding"]["dimensions"] == 8
    assert (shell.out / "report.html").read_text("utf-8").count("data:image/jpeg;base64,/9j/") == 20

    save(shell)
    write("new/a", "blue", 1)
    write("new/b", "red", 1)
    new = scored(shell, "new")
    assert new["path"].tolist() == ["a0.png", "b0.png"]
    assert new["probability"].round().tolist() == [0, 1]
    Path("image").rename("moved")
    assert "There is no folder" in shell.run("score saved new --out new.csv").stderr
    assert scored(shell, "new --embedding-model moved").equals(new)
    settings = Path("moved/preprocessor_config.json")
    settings.write_text(settings.read_text().replace("0.5", "0.4"))
    changed = shell.run("score saved new --embedding-model moved --out new.csv")
    assert "not those of the embedding model of training" in changed.stderr
    for other in ("new.csv", "text"):
        assert "learnt from images" in shell.run(f"score saved {other} --out other.csv").stderr


def test_subfolders_of_texts_as_classes(shell, write):
    for topic in TOPICS:
        write(f"posts/{topic}/", topic, 6)
        write(f"posts/unlabeled/{topic}", topic, 15)
    write("posts/pets", "pets", 1)
    write("posts/scans/", "red", 1)
    scores, summary, _ = shell.results(f"classify posts {BY_TEXT}")
    assert len(scores) == 31
    assert any("No file in 'scans' could be used" in warning for warning in summary["warnings"])
    assert scores["predicted"].equals(scores["path"].str.extract("(pets|money)")[0])
    assert not [warning for warning in summary["warnings"] if "unlabeled'" in warning]
    save(shell)
    Path("table.csv").write_text("text\ncash and loan rate\nthe cat and the vet\n")
    assert scored(shell, "table.csv")["predicted"].tolist() == ["money", "pets"]


def test_a_text_column_is_embedded_only_when_asked(shell, write):
    rng = np.random.default_rng(1)
    notes = [sentence("pets" if row < 40 else "money", rng) for row in range(79)]
    table = pd.DataFrame({"note": [*notes, None], "size": rng.random(80), "y": np.arange(80) < 20})
    table.to_csv("data.csv", index=False)
    search = one("data.csv", label="y", options=FileOptions())
    assert (search.features.columns, search.embedded, search.preview) == (
        ["note", "size"],
        {},
        None,
    )
    scores, summary, _ = shell.results(f"find data.csv --label y --embed Note {BY_TEXT}")
    assert set(scores["row"][:20]) == set(range(20, 40))
    assert list(summary["columns"]) == ["y", "note", "size"]
    assert summary["columns"]["note"]["n_missing"] == 1
    save(shell)
    assert scored(shell, "data.csv")["probability"][:79].round().tolist() == [1] * 40 + [0] * 39
    table[79:].to_csv("blank.csv", index=False)
    assert len(scored(shell, "blank.csv")) == 1
    assert "learnt from a table" in shell.run("score saved text --out new.csv").stderr


def one(path, options=None, label=None, group=None, **marking):
    return read(
        [Path(path), None, None], options or reading("text"), Marking(**marking), label, group
    )


def read(inputs, options, marking, label=None, group=None):
    names = {"label": label, "id": None, "group": group}
    tables, names, marking = locate_positives(*inputs, names, marking)
    with job_context(options) as context:
        sources = open_for_training(tables, names, context, "auto")
        if len(tables) == 2:
            return read_two_tables(sources, names, "censoring", context, 0, ForcedRows(), {})
        return read_one_table(tables[0], sources[0], names, marking, context, 0, ForcedRows())


def reading(model, **more):
    return FileOptions(embedding_model=model, **more)


def test_labels_of_one_folder_and_a_copy_that_counts_once(write):
    for name in ("checked", "pets", "unlabeled"):
        write(f"posts/{name}/{name}", "pets", 2)
    shutil.copy("posts/pets/pets1.txt", "posts/copy.txt")
    with pytest.warns(UserWarning, match="1 of the unlabeled files are copies"):
        search = one(
            "posts",
            positive="pets",
            negative="checked",
            options=reading("text", keep=["subfolder"]),
        )
    assert search.known.tolist() == [0, 0, 1, 1, 0, 0]
    assert search.negative.tolist() == [1, 1, 0, 0, 0, 0]
    assert (
        search.table.whole().columns["subfolder"].gather(search.row_indices).to_list()
        == ["checked"] * 2 + ["pets"] * 2 + [None] * 2
    )
    texts = [Path("posts", path).read_text() for path in search.ids]
    assert (
        [search.preview(row) for row in search.row_indices]
        == texts
        == search.features["text"].to_list()
    )
    assert search.features.columns == ["text", *search.embedded["text"]]
    Path("list.txt").write_text("checked0.txt\nposts/unlabeled/unlabeled1.txt\n")
    search = one("posts", id_list=Path("list.txt"), group="subfolder")
    assert search.known.tolist() == [1, 0, 0, 0, 0, 0, 1]
    assert search.groups[0] == search.groups[1] != search.groups[3]


def test_previews_follow_the_rows_of_two_folders(write):
    write("known/a", "blue", 1)
    write("known/b", "red", 1)
    write("rest/c", "red", 1)
    shutil.copy("known/a0.png", "rest/d.png")
    Path("rest/a.png").touch()
    with pytest.warns(UserWarning, match="Skipped|also stand"):
        search = read([None, "known", "rest"], reading("image"), Marking())
    assert search.ids.to_list() == ["c0.png", "d.png", "b0.png"]
    assert search.known.tolist() == [0, 1, 1]
    seen = [np.mean(Image.open(io.BytesIO(search.preview(row))), axis=(0, 1)) for row in range(2)]
    np.testing.assert_allclose(seen, [COLOURS[c] for c in ("red", "blue")], atol=10)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("find flat", "No image in flat has a label; move"),
        ("find falt", "Cannot read falt (No such file or directory)"),
        ("classify flat", "No image in flat has a label; move"),
        ("find sorted", "name the one with the known positives with --positive"),
        ("find sorted --positive rde", "no subfolder 'rde' for --positive; did you mean 'red'?"),
        ("find sorted --positive blue/red", "blue/red does not lie directly in sorted"),
        ("find sorted --positive sorted/red --negative blue", "Every file in sorted is labelled"),
        ("find checked", "has the subfolders 'negative'; name the one with the known positives"),
        ("classify sorted", "put the others in a subfolder called unlabeled"),
        ("find --positives flat --unlabeled a.csv", "either two folders or two tables"),
        ("find --positives flat --unlabeled empty", "holds no file that can be used"),
        (f"find --positives flat --unlabeled flat {BY_IMAGE}", "nothing to find"),
        ("find sorted --positive red --embed path", "leave out --embed"),
        ("classify a.csv", "name its classes with --label"),
        (f"find a.csv --label y {BY_TEXT}", "name a column with --embed"),
        ("find a.csv --label y --embed y", "another use"),
        ("find a.csv --label y --embed photo", "holds file names, such as 'a.jpg'"),
    ],
)
def test_refusals(shell, write, line, message):
    for stem in ("flat/", "sorted/red/", "sorted/blue/", "checked/negative/", "checked/"):
        write(stem, "red", 2)
    Path("empty").mkdir()
    Path("a.csv").write_text("photo,y\na.jpg,1\nb.jpg,0\nc.jpg,0\n")
    assert message in shell.refusal(line)


def test_broken_positives_are_named_as_the_cause(shell, write):
    write("photos/", "red", 2)
    Path("photos/red").mkdir()
    Path("photos/red/a.png").touch()
    assert "as 'red/a.png' is damaged" in shell.refusal(f"find photos {BY_IMAGE}")


def test_a_missing_extra_gets_its_command(shell, write, monkeypatch):
    write("photos/red/", "red", 2)
    write("photos/", "red", 2)
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert 'pip install ".[embeddings]"' in shell.refusal("find photos")


def test_torch_stays_out_of_the_process_that_trains(write):
    write("posts/pets/", "pets", 2)
    write("posts/", "money", 2)
    program = (
        "import sys, warnings, halfknown; warnings.simplefilter('ignore');"
        "result = halfknown.find('posts', embedding_model='text');"
        "print((result.summary['n_rows'], result.model.n_features_in_), 'torch' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("(4, 9) False\n", "")
