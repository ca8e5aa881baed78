query_sources += files(
  'table_sink.c',
  'sink/files.c',
  'sink/operator.c',
  'sink/router.c',
  'sink/sorted.c',
  'inspect_file.c',
)
