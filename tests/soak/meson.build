executable('soak', 'soak.c', '../check/counter.c', dependencies : core_dep)
