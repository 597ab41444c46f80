/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The memory that is in use now, in bytes. */

#pragma once

#include <glib.h>

/* This process's resident memory. */
gint64 footprint_host (void);

/* For "cuda:N" it is that of the whole card, so nothing else should run there.
 */
gint64 footprint_device (const gchar *name);
