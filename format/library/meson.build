format_sources += files(
  'columns.c',
  'filter.c',
  'reader.c',
  'scan.c',
  'stream.c',
  'writer.c',
  'writer_arrow.c',
)
