table_libraries = [text_dep, cc.find_library('roaring')]
table_sources = files(
)
table_dep = declare_dependency(dependencies: table_libraries, include_directories: include_directories('.'),
  link_with: static_library('table', table_sources, dependencies: table_libraries, pic: true))
