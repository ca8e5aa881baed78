"""The parts of tarn/tarn.h that this package calls. ctypes releases the GIL for each call."""

import ctypes
import os
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_void_p,
)
from functools import cache
from pathlib import Path

CONFLICT, CANCELLED, UNDECIDED = 5, 6, 10
SPLIT_BY_FILES, SPLIT_BY_BUCKETS = 1, 2
SAVE_MODES = {"append": 0, "overwrite": 1, "ignore": 2, "error": 3, "errorifexists": 3, "merge": 4}


class Error(Structure):
    _fields_ = [("error_class", c_char_p), ("message", ctypes.c_char * 2048)]


class Pair(Structure):
    _fields_ = [("key", c_char_p), ("value", c_char_p)]


class Summary(Structure):
    _fields_ = [("operation", c_char_p), ("facts", c_void_p), ("fact_count", c_size_t), ("json", c_char_p)]


NoticeCallback = CFUNCTYPE(None, c_void_p, c_char_p)
TicketCallback = NoticeCallback
SummaryCallback = CFUNCTYPE(None, c_void_p, POINTER(Summary))


class SessionOptions(Structure):
    _fields_ = [
        ("warehouse", c_char_p),
        ("temp_folder", c_char_p),
        ("threads", c_size_t),
        ("memory", c_size_t),
        ("timeout", c_double),
        ("settings", POINTER(Pair)),
        ("setting_count", c_size_t),
        ("notice", NoticeCallback),
        ("context", c_void_p),
        ("profile", c_void_p),
    ]


class Receiver(Structure):
    _fields_ = [
        ("context", c_void_p),
        ("begin", c_void_p),
        ("rows", c_void_p),
        ("end", c_void_p),
        ("summary", SummaryCallback),
    ]


class Parameter(Structure):
    _fields_ = [("name", c_char_p), ("value", c_char_p), ("type", c_char_p)]


class WriteId(Structure):
    _fields_ = [("app", c_char_p), ("version", c_int64)]


class SqlOptions(Structure):
    _fields_ = [
        ("parameters", POINTER(Parameter)),
        ("parameter_count", c_size_t),
        ("write_id", WriteId),
        ("output_file", c_char_p),
        ("parameters_recur", c_bool),
        ("split_by", c_int),
        ("split_bytes", c_size_t),
        ("split", c_char_p),
    ]


class ImportOptions(Structure):
    _fields_ = [
        ("files", POINTER(c_char_p)),
        ("file_count", c_size_t),
        ("mode", c_int),
        ("key", c_char_p),
        ("replace_where", c_char_p),
        ("partition_by", c_char_p),
        ("bucket_by", c_char_p),
        ("sort_by", c_char_p),
        ("buckets", c_int64),
        ("schema", c_char_p),
        ("options", POINTER(Pair)),
        ("option_count", c_size_t),
        ("rejects_file", c_char_p),
        ("merge_schema", c_bool),
        ("skip_loaded", c_bool),
        ("write_id", WriteId),
        ("query", c_char_p),
        ("parameters", POINTER(Parameter)),
        ("parameter_count", c_size_t),
    ]


class CompactOptions(Structure):
    _fields_ = [("where", c_char_p), ("zorder_by", c_char_p), ("target_bytes", c_size_t)]


class ArrowArrayStream(Structure):
    _fields_ = [
        (name, c_void_p) for name in ("get_schema", "get_next", "get_last_error", "release", "private_data")
    ]


capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def library() -> ctypes.CDLL:
    """The copy in this package, unless $TARN_LIBRARY names another, such as one in a build folder."""
    tarn = ctypes.CDLL(os.environ.get("TARN_LIBRARY") or str(Path(__file__).with_name("libtarn.so")))
    pointer, text = c_void_p, c_char_p
    tarn.tarn_session_open.argtypes = [pointer, pointer, pointer]
    tarn.tarn_session_close.argtypes = tarn.tarn_session_cancel.argtypes = [pointer]
    tarn.tarn_session_close.restype = tarn.tarn_session_cancel.restype = None
    tarn.tarn_sql.argtypes = [pointer, text, c_size_t, pointer, pointer, pointer]
    tarn.tarn_sql_stream.argtypes = [pointer, text, c_size_t, pointer, pointer, pointer, pointer]
    tarn.tarn_register_stream.argtypes = [pointer, text, pointer, pointer]
    tarn.tarn_import.argtypes = [pointer, text, pointer, pointer, pointer]
    tarn.tarn_job_import.argtypes = [pointer, text, pointer, pointer, pointer, pointer]
    tarn.tarn_job_write.argtypes = [pointer, text, pointer, pointer, pointer, pointer]
    tarn.tarn_job_compact.argtypes = [pointer, text, pointer, c_size_t, pointer, pointer, pointer]
    tarn.tarn_job_rewrite.argtypes = [pointer, text, text, pointer, pointer, pointer]
    tarn.tarn_job_commit.argtypes = [pointer, text, pointer, c_size_t, pointer, pointer]
    tarn.tarn_job_abort.argtypes = [pointer, text, pointer]
    tarn.tarn_parse_size.argtypes = [text, pointer]
    tarn.tarn_parse_size.restype = c_bool
    return tarn


def encode(text: str | None) -> bytes | None:
    if text is not None and "\0" in text:
        raise ValueError(f"a name, path or setting cannot hold a NUL character: {text!r}")
    return None if text is None else text.encode()


def bytes_of(size: int | str) -> int:
    parsed = c_int64()
    if not library().tarn_parse_size(encode(str(size)), ctypes.byref(parsed)) or parsed.value < 0:
        raise ValueError(f"{size!r} is not a size, such as '512MB' or '4g'")
    return parsed.value


def save_mode(name: str) -> int:
    if name.lower() not in SAVE_MODES:
        raise ValueError(f"{name!r} is not a mode; there are {', '.join(SAVE_MODES)}")
    return SAVE_MODES[name.lower()]
