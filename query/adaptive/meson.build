query_sources += files(
  'buckets.c',
  'replan.c',
  'shares.c',
)
