core_sources += files(
  'array.c',
  'write.c',
  'writefile.c',
  'writemtx.c',
  'writenpy.c',
  'writenumber.c',
  'writeprint.c',
  'writeraw.c',
  'writetable.c',
)
