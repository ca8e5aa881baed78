format_sources += files(
  'export_array.c',
  'export_schema.c',
  'export_values.c',
  'import_array.c',
  'import_schema.c',
)
