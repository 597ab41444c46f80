/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A CUDA runtime that runs no kernel. With it the CUDA module plans, generates
 * and compiles as it would for a card, on a machine that has none. Its results
 * are zeros, and launches.c refuses a launch that the card would.
 *
 * IDLE_CARD is one of the cards of kernels/cuda/cards.c, by default the h100.
 * IDLE_DRIVER is the driver's version of CUDA, as in 12040. */

#include <string.h>

#include "kernels/cuda/blaslt.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/dense.h"
#include "kernels/cuda/fft.h"
#include "tests/idle/launches.h"

#define ALIGNMENT 256

/* Defines a function that does nothing. The real one has more parameters. */
#define IDLE(name) \
  int idle_##name (void) __asm__(#name); \
  int idle_##name (void) \
  { \
    return 0; \
  }

IDLE (cudaDeviceSynchronize)
IDLE (cudaEventDestroy)
IDLE (cudaEventElapsedTime)
IDLE (cudaEventQuery)
IDLE (cudaEventRecord)
IDLE (cudaEventSynchronize)
IDLE (cudaGetLastError)
IDLE (cudaLaunchKernel)
IDLE (cudaMemPoolCreate)
IDLE (cudaMemPoolDestroy)
IDLE (cudaMemPoolSetAttribute)
IDLE (cudaMemPoolTrimTo)
IDLE (cudaStreamCreateWithFlags)
IDLE (cudaStreamDestroy)
IDLE (cudaStreamSynchronize)
IDLE (cudaStreamWaitEvent)

/* What a handle points to. */
static gint nothing;

cudaError_t
cudaGetDeviceCount (int *count)
{
  *count = 1;
  return cudaSuccess;
}

cudaError_t
cudaGetDeviceProperties (struct cudaDeviceProp *prop, int device)
{
  const gchar *name = g_getenv ("IDLE_CARD");

  *prop = (struct cudaDeviceProp){ .name = "idle card" };
  return cuda_card_describe (name ? name : "h100", prop, NULL)
      ? cudaSuccess
      : cudaErrorInvalidDevice;
}

cudaError_t
cudaDriverGetVersion (int *driverVersion)
{
  const gchar *chosen = g_getenv ("IDLE_DRIVER");

  *driverVersion =
      chosen ? (gint) g_ascii_strtoll (chosen, NULL, 10) : CUDART_VERSION;
  return cudaSuccess;
}

static cudaError_t
find_function (const char *symbol, void **funcPtr, int version,
    enum cudaDriverEntryPointQueryResult *driverStatus)
{
  gint driver;

  cudaDriverGetVersion (&driver);
  if (version > driver)
    return cudaErrorInvalidValue;

  *funcPtr = idle_find_launch_function (symbol);
  if (!*funcPtr)
    *funcPtr = (gpointer) idle_cudaGetLastError;
  *driverStatus = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}

#if CUDART_VERSION >= 12050
cudaError_t
cudaGetDriverEntryPointByVersion (const char *symbol, void **funcPtr,
    unsigned cudaVersion, unsigned long long flags,
    enum cudaDriverEntryPointQueryResult *driverStatus)
{
  return find_function (symbol, funcPtr, (gint) cudaVersion, driverStatus);
}
#else
static CUresult
find_in_driver (const char *symbol, void **function, int version,
    cuuint64_t flags, CUdriverProcAddressQueryResult *status)
{
  return (CUresult) find_function (
      symbol, function, version, (gpointer) status);
}

cudaError_t
cudaGetDriverEntryPoint (const char *symbol, void **funcPtr,
    unsigned long long flags,
    enum cudaDriverEntryPointQueryResult *driverStatus)
{
  g_assert_cmpstr (symbol, ==, "cuGetProcAddress");
  *funcPtr = find_in_driver;
  *driverStatus = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}
#endif

cudaError_t
cudaEventCreateWithFlags (cudaEvent_t *event, unsigned flags)
{
  *event = (cudaEvent_t) &nothing;
  return cudaSuccess;
}

cudaError_t
cudaMalloc (void **devPtr, size_t size)
{
  *devPtr = g_aligned_alloc0 (1, size, ALIGNMENT);
  return cudaSuccess;
}

cudaError_t
cudaMallocFromPoolAsync (
    void **ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream)
{
  return cudaMalloc (ptr, size);
}

cudaError_t
cudaHostAlloc (void **pHost, size_t size, unsigned flags)
{
  return cudaMalloc (pHost, size);
}

cudaError_t
cudaFreeHost (void *ptr)
{
  g_aligned_free (ptr);
  return cudaSuccess;
}

cudaError_t
cudaFreeAsync (void *devPtr, cudaStream_t hStream)
{
  return cudaFreeHost (devPtr);
}

cudaError_t
cudaMemcpyAsync (void *dst, const void *src, size_t count,
    enum cudaMemcpyKind kind, cudaStream_t stream)
{
  memcpy (dst, src, count);
  return cudaSuccess;
}

cudaError_t
cudaMemsetAsync (void *devPtr, int value, size_t count, cudaStream_t stream)
{
  memset (devPtr, value, count);
  return cudaSuccess;
}

/* NVIDIA's libraries would look for a real card, so they are left out. */

void
cuda_solver_call (
    CudaCall *call, GstCudamatRoutine routine, const GstCudamatLapackArgs *args)
{
}

void
cuda_fft (CudaCall *call, const GstCudamatNode *node)
{
}

gboolean
cuda_blaslt_load (CudaCall *call)
{
  return TRUE;
}

gboolean
cuda_blaslt_multiply (
    CudaCall *call, GHashTable *algorithms, const CudaLtProduct *product)
{
  if (idle_limits ()->major < 8 &&
      (product->tf32 || product->dtype == GST_CUDAMAT_BFLOAT16))
    cuda_fail (call, GST_CUDAMAT_ERROR_DEVICE, "the card lacks the type");
  return !call->failed;
}
