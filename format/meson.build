format_public_includes = include_directories('include')
format_includes = [format_public_includes, include_directories('.')]
format_libraries = [
  dependency('libzstd'), dependency('snappy'), dependency('liblz4'), dependency('libdeflate'),
  dependency('libbrotlidec'), dependency('libbrotlienc'), dependency('libxxhash'), dependency('liburing'),
  dependency('threads'), cc.find_library('m'),
]

format_sources = []
subdir('core')
subdir('io')
subdir('parquet')
subdir('arrow')
subdir('library')

format_objects = static_library('format', format_sources, include_directories: format_includes,
  dependencies: format_libraries, pic: true)
format_dep = declare_dependency(link_with: format_objects, include_directories: format_includes,
  dependencies: format_libraries)

# libtarn-format, as other programs link it: the same objects, with only the public interface exported.
tarn_format = both_libraries('tarn-format', objects: format_objects.extract_all_objects(recursive: false),
  dependencies: format_libraries, version: meson.project_version(), soversion: 0, install: true)
install_headers('include/tarn/arrow.h', 'include/tarn/error.h', 'include/tarn/parquet.h', subdir: 'tarn')
import('pkgconfig').generate(tarn_format, name: 'tarn-format', description: 'Reads and writes Apache Parquet',
  libraries_private: '-lstdc++')
tarn_format_dep = declare_dependency(include_directories: format_public_includes,
  link_with: get_option('default_library') == 'static' ? tarn_format.get_static_lib() : tarn_format)
meson.override_dependency('tarn-format', tarn_format_dep)

if get_option('engine') and not meson.is_subproject()
  subdir('text')
  subdir('s3')
endif
