core_sources += files('late.c')
