/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Any bytes, with the format found from them, also inside wrappers. */

#include "tests/fuzz/fuzz.h"

void
fuzz (const gchar *data, gsize size)
{
  fuzz_reader (GST_CUDAMAT_READ_AUTO, data, size);
}
