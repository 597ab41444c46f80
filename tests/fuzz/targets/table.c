/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tables. */

#include "tests/fuzz/fuzz.h"

void
fuzz (const gchar *data, gsize size)
{
  fuzz_reader (GST_CUDAMAT_READ_TABLE, data, size);
}
