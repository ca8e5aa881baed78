catalog_sources = files(
  'catalog.c',
  'journal.c',
  'removal.c',
)
catalog_dep = declare_dependency(dependencies: table_dep, include_directories: include_directories('.'),
  link_with: static_library('catalog', catalog_sources, dependencies: table_dep, pic: true))
