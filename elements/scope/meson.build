core_sources += files(
  'canvas.c',
  'grid.c',
  'palette.c',
  'picture.c',
)
