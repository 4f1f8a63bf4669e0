"""Images and texts as features: the files of a folder, and the embedded columns of a table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats
from halfknown.core.errors import InputError, arg, listing
from halfknown.features.cells import Content
from halfknown.features.formats import Formats
from halfknown.features.parsing import Columns
from halfknown.tables.embeddings.pretrained import DEFAULTS, Embedding, Pretrained
from halfknown.tables.embeddings.vectors import embed_texts, key_of
from halfknown.tables.formats.folder import PATH, SUBFOLDER, Folder, medium_of, names_files
from halfknown.tables.formats.options import FileOptions, Medium
from halfknown.tables.formats.partitioned import OpenTable, TableInMemory
from halfknown.tables.roles import ColumnRoles, RoleNames
from halfknown.tables.sources import MediaSource, Source

PREVIEW_LENGTH = 300

_Read = tuple[Floats, list[bytes], Callable[[int], bytes | str], list[str]]


def embeddings_in(formats: Formats) -> dict[str, Embedding]:
    return {
        name: Embedding.from_json(form["embedding"])
        for name, form in formats.items()
        if "embedding" in form
    }


def embed_columns(
    tables: Sequence[Columns], names: Sequence[str], model_name: str | None
) -> tuple[list[list[pl.DataFrame]], dict[str, Embedding]]:
    """For each table the dimensions of each named column, and the records of what made them."""
    dimensions: list[list[pl.DataFrame]] = [[] for _ in tables]
    embeddings = {}
    for name in names:
        texts = pl.concat(columns[name] for columns in tables)
        if names_files(texts):
            raise InputError(
                f"Column {name!r} holds file names, such as {texts.drop_nulls()[0]!r}, and "
                f"{arg('embed')} would read only those; give the folder of the files in place of "
                "the table."
            )
        model = Pretrained.find(model_name or DEFAULTS["text"])
        vectors = embed_texts(texts.to_list(), model)
        embeddings[name] = Embedding.from_model("text", model, vectors.shape[1])
        ends = np.cumsum([len(columns[name]) for columns in tables])[:-1]
        for own, part in zip(dimensions, np.split(vectors, ends), strict=True):
            own.append(embeddings[name].columns(name, part))
    return dimensions, embeddings


def embed_again(columns: Columns, formats: Formats, model_name: str | None) -> list[pl.DataFrame]:
    """The dimensions of new texts, from the embedding model of training."""
    return [
        record.columns(name, embed_texts(columns[name].to_list(), record.pretrained(model_name)))
        for name, record in embeddings_in(formats).items()
    ]


def learn_folders(
    sources: Sequence[Source], names: RoleNames, options: FileOptions
) -> list[OpenTable]:
    """Each folder as a table with a row for each file, and the files' content as its features."""
    for source in sources:
        if not isinstance(source, MediaSource):
            raise InputError(
                f"{source.name} is no folder of images or texts; give either two folders or two "
                "tables."
            )
    if options.embed or options.ignore or options.types:
        raise InputError(
            "A folder is learnt from by its files' content alone, which is always embedded; "
            f"leave out {arg('embed')}, {arg('ignore')} and {arg('type')}."
        )
    folders = [Folder.at(source.path) for source in sources if isinstance(source, MediaSource)]
    medium = medium_of(folders)
    _prepare(folders, medium, names, options)
    model = Pretrained.find(options.embedding_model or DEFAULTS[medium])
    read = _read(folders, medium, model, options)
    if names.get("label"):
        folders[0].check_labels_left()
    embedding = Embedding.from_model(medium, model, read[0][0].shape[1])
    return [_source(*each, medium, embedding, options) for each in zip(folders, read, strict=True)]


def read_folder_like(
    path: Path, formats: Formats, names: RoleNames, options: FileOptions
) -> OpenTable:
    """For a model that learnt from folders, or from nothing but one embedded column."""
    embeddings = embeddings_in(formats)
    if len(formats) > 1 or not embeddings:
        raise InputError(
            f"{path} is a folder, but the model learnt from a table with {listing(formats, 3)}; "
            "give it such a table."
        )
    [(name, embedding)] = embeddings.items()
    folder = Folder.at(path)
    if not folder.count(embedding.medium):
        raise InputError(
            f"The model learnt from {embedding.medium}s, and {path} holds none; give it a folder "
            "of those."
        )
    _prepare([folder], embedding.medium, names, options)
    model = embedding.pretrained(options.embedding_model)
    [read] = _read([folder], embedding.medium, model, options)
    return _source(folder, read, name, embedding, options)


def _prepare(folders: list[Folder], medium: Medium, names: RoleNames, options: FileOptions) -> None:
    """Whatever can be refused without the content is refused before the long work."""
    for folder in folders:
        folder.keep_only(medium)
    table = folders[0].table(medium)
    roles = ColumnRoles.from_table(table, names, options)
    if roles.named["id"] != PATH or roles.named.get("label", SUBFOLDER) != SUBFOLDER:
        raise InputError(
            f"In a folder, paths are the ids and subfolders the labels; leave out {arg('id')} and "
            f"{arg('label')}."
        )


def _read(
    folders: list[Folder], medium: Medium, model: Pretrained, options: FileOptions
) -> list[_Read]:
    """All folders are embedded in one go, so that the model is loaded once."""
    return _images(folders, model) if medium == "image" else _texts(folders, model, options)


def _source(
    folder: Folder, read: _Read, name: str, embedding: Embedding, options: FileOptions
) -> OpenTable:
    """`name` is what the files' content is called among the columns."""
    vectors, keys, preview, texts = read
    features = embedding.columns(name, vectors)
    if texts:
        features.insert_column(0, pl.Series(name, texts))
    formats: Formats = {
        name: {"type": "text" if texts else "number", "embedding": embedding.to_json()}
    }
    checksums = pl.Series(keys, dtype=pl.Binary)
    content = Content(features, formats, checksums, preview, folder.report_skipped())
    return TableInMemory(replace(folder.table(embedding.medium), content=content), options)


def _texts(folders: list[Folder], model: Pretrained, options: FileOptions) -> list[_Read]:
    texts = [folder.read_texts(options.encoding) for folder in folders]
    vectors = embed_texts([text for own in texts for text in own], model)

    def read(own: list[str], rows: list[int]) -> _Read:
        keys = [key_of(text.encode()) for text in own]
        return vectors[rows], keys, lambda row: own[row][:PREVIEW_LENGTH], own

    return list(map(read, texts, _rows_of(folders)))


def _images(folders: list[Folder], model: Pretrained) -> list[_Read]:
    from halfknown.tables.embeddings.images import embed_files, thumbnail  # needs the extra

    paths = [folder.root / path for folder in folders for path in folder.files]
    vectors, keys, faults = embed_files(paths, model)

    def read(folder: Folder, rows: list[int]) -> _Read:
        folder.skip({p: faults[r] for p, r in zip(folder.files, rows, strict=True) if r in faults})
        rows = [row for row in rows if row not in faults]
        own_keys = [keys[row] or b"" for row in rows]
        return vectors[rows], own_keys, lambda i: thumbnail(paths[rows[i]]), []

    return list(map(read, folders, _rows_of(folders)))


def _rows_of(folders: list[Folder]) -> list[list[int]]:
    ends = np.cumsum([len(folder.files) for folder in folders])
    return [rows.tolist() for rows in np.split(np.arange(ends[-1]), ends[:-1])]
