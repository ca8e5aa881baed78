query_sources += files(
  'config.c',
  'file_source.c',
  'names.c',
  'paths.c',
  'result.c',
  'result_file.c',
  'run.c',
  'session.c',
  'summary.c',
  'tables.c',
  'calls.c',
  'complete.c',
)
