project('tarn', 'c', 'cpp', version: '0.1.0', meson_version: '>=1.0',
  default_options: ['c_std=gnu17', 'cpp_std=c++17', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DTARN_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden', '-ffunction-sections', '-fdata-sections', language: ['c', 'cpp'])
# Fused multiply-add would make the AVX2 kernels round differently from the portable ones.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', '-fno-strict-aliasing', '-Wshadow', '-Wvla',
  '-Wno-missing-field-initializers', language: 'c')
add_project_link_arguments('-Wl,--gc-sections', language: ['c', 'cpp'])

# Each layer sees only its own include folder and those of the layers before it.
subdir('format')
if get_option('engine') and not meson.is_subproject()
  subdir('table')
  subdir('catalog')
  subdir('query')
  subdir('tools')
  # Declared here, so that it is built as build/tarn.
  tarn_cli = executable('tarn', cli_sources, dependencies: cli_libraries, install: true)
  custom_target(output: 'tarn.1', command: [tarn_cli, 'manual'], capture: true, install: true,
    install_dir: get_option('mandir') / 'man1')
  custom_target(output: 'tarn.bash', command: [tarn_cli, 'completion'], capture: true, install: true,
    install_dir: get_option('datadir') / 'bash-completion/completions')
  subdir(get_option('wheel') ? 'tools/python' : 'tests')
endif
