verbs_sources = files('../../base/log.c')
