executable('soak', 'soak.c', '../check/counter.c', '../footprint.c',
  dependencies : core_dep)
