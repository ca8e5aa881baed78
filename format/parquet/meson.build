format_sources += files(
  'bloom.c',
  'codec.c',
  'format.c',
  'thrift.c',
  'seal.c',
  'sketch.c',
)
