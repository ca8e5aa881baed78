query_sources += files(
  'files.c',
  'partitions.c',
  'text_pipe.c',
  'text_relation.c',
  'text_scan.c',
)
subdir('parquet')
