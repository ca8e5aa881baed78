# What a wheel holds. pyproject.toml installs only this tag.
python = import('python').find_installation(pure: false)
python.install_sources(files(
  'tarndb/__init__.py',
  'tarndb/_abi.py',
  'tarndb/_display.py',
  'tarndb/_engine.py',
  'tarndb/_source.py',
  'tarndb/_sql.py',
  'tarndb/_stream.py',
  'tarndb/cluster.py',
  'tarndb/column.py',
  'tarndb/dataframe.py',
  'tarndb/errors.py',
  'tarndb/functions.py',
  'tarndb/py.typed',
  'tarndb/reader.py',
  'tarndb/row.py',
  'tarndb/session.py',
  'tarndb/window.py',
  'tarndb/writer.py',
), subdir: 'tarndb', install_tag: 'wheel')
python.install_sources(files(
  'tarndb/spark/__init__.py',
  'tarndb/spark/_context.py',
  'tarndb/spark/_filters.py',
  'tarndb/spark/_jobs.py',
  'tarndb/spark/_options.py',
  'tarndb/spark/_reader.py',
  'tarndb/spark/_source.py',
  'tarndb/spark/_writer.py',
), subdir: 'tarndb/spark', install_tag: 'wheel')

copy = [find_program('cp'), '@INPUT@', '@OUTPUT@']
custom_target(input: tarn_library, output: 'libtarn.so', command: copy, install: true, install_tag: 'wheel',
  install_dir: python.get_install_dir() / 'tarndb')
custom_target(input: tarn_cli, output: 'tarn', command: copy, install: true, install_tag: 'wheel',
  install_dir: get_option('bindir'))
