cli_sources = files('environment.c', 'exec.c', 'main.c', 'options.c', 'product.c')
