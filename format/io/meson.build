format_sources += files(
  'local_read.c',
  'local_store.c',
  'local_write.c',
  'memory_file.c',
  'store.c',
)
