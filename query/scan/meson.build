query_sources += files(
  'files.c',
  'partitions.c',
)
subdir('parquet')
