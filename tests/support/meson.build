support_sources = files(
  'faulty_store.c',
  'fixture.c',
  'random_data.c',
)
support_dep = declare_dependency(include_directories: include_directories('..'),
  link_with: static_library('support', support_sources, include_directories: include_directories('..'),
    dependencies: [text_dep, criterion]))
