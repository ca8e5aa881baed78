"""Calls libtarn-format's Arrow interface through ctypes, for the benchmarks and the interop tests."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, Structure, byref, c_bool, c_char, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import pyarrow

FILTER_TESTS = ["=", "!=", "<", "<=", ">", ">=", "starts with", "is null", "is not null"]
Filter = tuple[str, str, str | None]


class TarnError(Exception):
    pass


class _Error(Structure):
    _fields_ = [("error_class", c_char_p), ("message", c_char * 2048)]


class _Resources(Structure):
    _fields_ = [("threads", c_size_t), ("memory", c_size_t), ("no_simd", c_bool), ("no_uring", c_bool)]


class _Filter(Structure):
    _fields_ = [("column", c_char_p), ("test", c_int), ("value", c_char_p), ("length", c_size_t)]


class _ReadOptions(Structure):
    _fields_ = [
        ("columns", POINTER(c_char_p)),
        ("column_count", c_size_t),
        ("filters", POINTER(_Filter)),
        ("filter_count", c_size_t),
    ]


class _Target(Structure):
    _fields_ = [("path", c_char_p), ("write", c_void_p), ("context", c_void_p)]


class _WriteOptions(Structure):
    _fields_ = [
        ("resources", _Resources),
        ("codec", c_char_p),
        ("level", c_int),
        *[(name, c_size_t) for name in ("row_group_rows", "row_group_bytes", "page_rows", "page_bytes")],
        ("bloom_columns", POINTER(c_char_p)),
        ("bloom_column_count", c_size_t),
        ("sorted_by", c_void_p),
        ("sorted_by_count", c_size_t),
        ("plain_encodings", c_bool),
        ("pages_v2", c_bool),
    ]


def _texts(texts: Sequence[str]) -> tuple[Any, int]:
    return (c_char_p * len(texts))(*(text.encode() for text in texts)), len(texts)


def _capsule_pointer(capsule: object, name: bytes) -> c_void_p:
    get_pointer = ctypes.pythonapi.PyCapsule_GetPointer
    get_pointer.restype, get_pointer.argtypes = c_void_p, [ctypes.py_object, c_char_p]
    return c_void_p(get_pointer(capsule, name))


class Library:
    def __init__(self, build: Path) -> None:
        self._library = ctypes.CDLL(str(build / "format" / "libtarn-format.so"))

    def _call(self, function: str, *arguments: object) -> None:
        error = _Error()
        if getattr(self._library, function)(*arguments, byref(error)):
            raise TarnError(f"[{error.error_class.decode()}] {error.message.decode(errors='replace')}")

    def read(
        self,
        path: Path,
        columns: Sequence[str] | None = None,
        filters: Sequence[Filter] = (),
        **resources: int,
    ) -> pyarrow.Table:
        tests = [
            _Filter(column.encode(), FILTER_TESTS.index(test), None if value is None else value.encode())
            for column, test, value in filters
        ]
        options = _ReadOptions(filters=(_Filter * len(tests))(*tests), filter_count=len(tests))
        if columns is not None:
            options.columns, options.column_count = _texts(columns)
        reader, stream = c_void_p(), (c_void_p * 5)()
        self._call("tarn_reader_open", bytes(path), byref(_Resources(**resources)), byref(reader))
        try:
            self._call("tarn_reader_stream", reader, byref(options), stream)
        finally:
            self._library.tarn_reader_close(reader)
        return pyarrow.RecordBatchReader._import_from_c(ctypes.addressof(stream)).read_all()

    def write(
        self,
        table: pyarrow.Table,
        path: Path,
        codec: str = "snappy",
        threads: int = 1,
        no_simd: bool = False,
        bloom_columns: Sequence[str] = (),
        **settings: int,
    ) -> None:
        options = _WriteOptions(_Resources(threads, no_simd=no_simd), codec.encode(), **settings)
        options.bloom_columns, options.bloom_column_count = _texts(bloom_columns)
        schema, stream = table.schema.__arrow_c_schema__(), table.__arrow_c_stream__()
        writer = c_void_p()
        target = byref(_Target(bytes(path)))
        self._call(
            "tarn_writer_open_arrow",
            target,
            _capsule_pointer(schema, b"arrow_schema"),
            byref(options),
            byref(writer),
        )
        try:
            self._call("tarn_writer_write_stream", writer, _capsule_pointer(stream, b"arrow_array_stream"))
            self._call("tarn_writer_finish", writer)
        finally:
            self._library.tarn_writer_close(writer)
