/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The entry point for Fortran, as C sees it. */

#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* call gpu_fmmv (neq, numcol, ia, a, v, w)
 *
 * Computes w = A v for a square matrix of @neq rows. @numcol has its neq + 1
 * row pointers, from 0; @ia the column of each entry, from 1; @a their values.
 *
 * It needs no set-up, not even gst_init(), and takes a GPU if there is one. It
 * returns when @w is complete, and keeps no pointer to any of the arrays. After
 * an error it prints the cause on standard error and fills @w with NaN. */
__attribute__ ((visibility ("default"))) void gpu_fmmv_ (const int *neq,
    const int *numcol, const int *ia, const float *a, const float *v, float *w);

#ifdef __cplusplus
}
#endif
