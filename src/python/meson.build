python_dir = product_dir / 'python/pyverbs'

install_data('pyverbs/__init__.py', install_dir: python_dir)
install_data(
  'pyverbs/providers/hns/__init__.py',
  'pyverbs/providers/hns/_softhca_layout.py',
  'pyverbs/providers/hns/hns_enums.py',
  'pyverbs/providers/hns/hnsdv.py',
  install_dir: python_dir / 'providers/hns',
)
