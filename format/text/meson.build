text_libraries = [format_dep, dependency('simdjson'), dependency('zlib')]
text_sources = files(
  'json_nodes.cc',
  'json_tree.c',
  'json_write.c',
  'row_writer.c',
)
text_dep = declare_dependency(dependencies: text_libraries,
  link_with: static_library('text', text_sources, dependencies: text_libraries, pic: true))
