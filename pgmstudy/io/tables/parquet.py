"""Parquet files."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from pgmstudy.errors import DataError
from pgmstudy.io.tables.grid import Cells, Grid, require_size
from pgmstudy.limits import MAX_TABLE_BYTES, require_within


def read_parquet(content: bytes, name: str) -> Grid:
    try:
        metadata = pyarrow.parquet.read_metadata(pa.BufferReader(content))
        require_size(name, metadata.num_rows, metadata.num_columns)
        size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        require_within(name, size, MAX_TABLE_BYTES, "bytes once it is unpacked")
        schema = metadata.schema.to_arrow_schema()
        for column in schema:
            if pa.types.is_nested(column.type):
                raise DataError(f"Column {column.name!r} of {name} holds lists or records, not single values.")
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=schema.names)
        names = [column for column in schema.names if not column.startswith("__index_level_")]
        return Grid(names, [typed_cells(file.read([column], use_threads=False).column(0)) for column in names])
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise DataError(f"{name} is a damaged or truncated Parquet file: {error}") from error


def typed_cells(column: pa.ChunkedArray) -> Cells:
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    chunks = [chunk.dictionary_encode() for chunk in column.chunks]
    texts = [pa.DictionaryArray.from_arrays(chunk.indices, _texts(chunk.dictionary)) for chunk in chunks]
    typed = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    return replace(Cells.from_chunks(texts), typed=typed)


def _texts(values: pa.Array) -> pa.Array:
    """Values spelled as they are in a CSV file of the same table."""
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "True", "False")
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_nan(values), "", values.cast(pa.string()))
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(values.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    return values.cast(pa.large_string())
