core_sources += files('memory.c', 'operations.c', 'queue.c', 'state.c')
