/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A library to preload. It holds up the destructors of NVRTC's thread-local
 * state, as a busy machine can. Unless something waits for their thread, they
 * then run after the process's exit handlers. */

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DELAY_MICROSECONDS 100000
#define MAX_KEYS 3

typedef void (*Destructor) (void *value);

static Destructor originals[MAX_KEYS];
static int n_keys;

#define DEFINE_DELAYED(index) \
  static void delayed_##index (void *value) \
  { \
    usleep (DELAY_MICROSECONDS); \
    originals[index](value); \
  }

DEFINE_DELAYED (0)
DEFINE_DELAYED (1)
DEFINE_DELAYED (2)

int
pthread_key_create (pthread_key_t *key, Destructor destr_function)
{
  static const Destructor delayed[] = { delayed_0, delayed_1, delayed_2 };
  __typeof__ (pthread_key_create) *create = dlsym (RTLD_NEXT, __func__);
  Dl_info owner;

  if (!dladdr ((void *) destr_function, &owner) ||
      !strstr (owner.dli_fname, "nvrtc"))
    return create (key, destr_function);

  if (n_keys == MAX_KEYS)
    abort ();
  originals[n_keys] = destr_function;
  return create (key, delayed[n_keys++]);
}

/* This runs after NVRTC's exit handlers. */
__attribute__ ((destructor)) static void
outlast_destructors (void)
{
  usleep (DELAY_MICROSECONDS * (n_keys + 1));
}
