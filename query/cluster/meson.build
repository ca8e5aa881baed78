query_sources += files(
  'jobs.c',
  'locality.c',
  'splits.c',
)
