# A wheel is a small prefix of its own: bin/, lib/, include/ and configs/ lie within the package.
install_data(
  'warpsim/__init__.py',
  'warpsim/__main__.py',
  'warpsim/_library.py',
  'warpsim/_results.py',
  'warpsim/py.typed',
  install_dir: wheel,
)
install_subdir('../../configs', install_dir: wheel)
