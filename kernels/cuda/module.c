/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The module's entry point: finds a GPU, and opens it once. */

#include "kernels/cuda/cards.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/toolkit.h"

#define MIN_CAPABILITY 75
#define PRETEND_VARIABLE "GST_CUDAMAT_PRETEND"

static gboolean
refuse (cudaError_t result, GError **error)
{
  gint driver = 0;

  cudaGetLastError ();
  cudaDriverGetVersion (&driver);
  if (driver == 0 || result == cudaErrorStubLibrary) {
    return GST_CUDAMAT_FAIL (
        error, NO_DEVICE, "no NVIDIA driver (libcuda.so.1) was found");
  }
  if (result == cudaErrorInsufficientDriver) {
    return GST_CUDAMAT_FAIL (error, NO_DEVICE,
        "the NVIDIA driver is for CUDA %d.%d, but %d is needed; update the "
        "driver%s",
        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
        driver >= CUDA_DRIVER_VERSION ? ", or build with its version of CUDA"
                                      : "");
  }
  return GST_CUDAMAT_FAIL (
      error, NO_DEVICE, "no GPU can be used: %s", cudaGetErrorString (result));
}

static gboolean
find_symbol (const gchar *name, gpointer address, GError **error)
{
  gpointer function = cuda_find_in_driver (name, CUDA_DRIVER_VERSION);

  *(gpointer *) address = function;
  return function ||
      GST_CUDAMAT_FAIL (error, NO_DEVICE, "the NVIDIA driver lacks %s", name);
}

/* This uses the driver, since the runtime would leave the context current on
 * this thread. */
static gboolean
retain_context (CudaDevice *self, GError **error)
{
  CUresult (*device_get) (CUdevice *, int);
  CUresult (*retain) (CUcontext *, CUdevice);
  CUdevice handle;

  if (!find_symbol ("cuDeviceGet", &device_get, error) ||
      !find_symbol ("cuDevicePrimaryCtxRetain", &retain, error) ||
      !find_symbol ("cuCtxGetCurrent", &self->get_current, error) ||
      !find_symbol ("cuCtxPushCurrent", &self->push_current, error) ||
      !find_symbol ("cuCtxPopCurrent", &self->pop_current, error))
    return FALSE;
  self->record_event = cuda_find_in_driver ("cuCtxRecordEvent", 12050);

  CUresult result = device_get (&handle, self->index);

  if (result == CUDA_SUCCESS)
    result = retain (&self->context, handle);
  return result == CUDA_SUCCESS || refuse ((cudaError_t) result, error);
}

static void
destroy_streams_and_pool (CudaDevice *self)
{
  for (guint i = 0; i < GST_CUDAMAT_N_STREAMS; i++)
    g_clear_pointer (
        (cudaStream_t *) &self->parent.streams[i], cudaStreamDestroy);
  g_clear_pointer (&self->pool, cudaMemPoolDestroy);
}

static gboolean
make_streams_and_pool (CudaDevice *self, GError **error)
{
  struct cudaMemPoolProps properties = {
    .allocType = cudaMemAllocationTypePinned,
    .location = { cudaMemLocationTypeDevice, self->index },
  };
  /* By default a pool gives its memory back at every wait. */
  guint64 keep = G_MAXUINT64;
  CudaCall call;

  cuda_call_begin (&call, &self->parent, error);
  cuda_check_kernels (&call);
  for (guint i = 0; i < GST_CUDAMAT_N_STREAMS && !call.failed; i++) {
    cuda_check (&call,
        cudaStreamCreateWithFlags (
            (cudaStream_t *) &self->parent.streams[i], cudaStreamNonBlocking),
        "making a stream");
  }
  if (cuda_check (&call, cudaMemPoolCreate (&self->pool, &properties),
          "making a pool")) {
    cuda_check (&call,
        cudaMemPoolSetAttribute (
            self->pool, cudaMemPoolAttrReleaseThreshold, &keep),
        "setting up the pool");
  }
  if (call.failed)
    destroy_streams_and_pool (self);
  return cuda_call_end (&call);
}

static gint
get_capability (const struct cudaDeviceProp *properties)
{
  return properties->major * 10 + properties->minor;
}

/* Lowers @properties to those of the card that the environment names. */
static gboolean
pretend (struct cudaDeviceProp *properties, GError **error)
{
  const gchar *name = g_getenv (PRETEND_VARIABLE);
  struct cudaDeviceProp real = *properties;

  if (!name || !*name)
    return TRUE;
  if (!cuda_card_describe (name, properties, error))
    return FALSE;
  if (get_capability (properties) > get_capability (&real) ||
      properties->sharedMemPerBlockOptin > real.sharedMemPerBlockOptin) {
    return GST_CUDAMAT_FAIL (error, SETTINGS,
        "the %s cannot pretend to be the %s, which is newer or has more shared "
        "memory; change or unset " PRETEND_VARIABLE,
        real.name, name);
  }
  g_snprintf (properties->name, sizeof properties->name, "%.200s as %s",
      real.name, name);
  return TRUE;
}

static gboolean
open_device (CudaDevice *self, GError **error)
{
  struct cudaDeviceProp properties;
  gint count = 0;
  cudaError_t result = cudaGetDeviceCount (&count);

  if (result == cudaSuccess && self->index >= count) {
    return GST_CUDAMAT_FAIL (error, NO_DEVICE,
        "there is no cuda:%d; this machine has %d GPUs, counted from 0",
        self->index, count);
  }
  if (result == cudaSuccess)
    result = cudaGetDeviceProperties (&properties, self->index);
  if (result != cudaSuccess)
    return refuse (result, error);

  self->real_capability = get_capability (&properties);
  if (self->real_capability < MIN_CAPABILITY) {
    return GST_CUDAMAT_FAIL (error, NO_DEVICE,
        "%s has compute capability %d.%d, but 7.5 is needed", properties.name,
        properties.major, properties.minor);
  }

  if (!pretend (&properties, error))
    return FALSE;

  self->capability = get_capability (&properties);
  self->multiprocessors = properties.multiProcessorCount;
  self->resident_threads = properties.maxThreadsPerMultiProcessor;
  self->resident_blocks = properties.maxBlocksPerMultiProcessor;
  self->shared_bytes = (gint64) properties.sharedMemPerBlockOptin;
  self->has_clusters = properties.clusterLaunch;

  g_autofree gchar *name = g_strdup_printf ("cuda:%d", self->index);

  self->parent.ops = cuda_device_ops ();
  self->parent.name = g_intern_string (name);
  self->parent.description = g_intern_string (properties.name);
  return retain_context (self, error) && make_streams_and_pool (self, error);
}

__attribute__ ((visibility ("default"))) GstCudamatDevice *
gst_cudamat_module_open (guint abi, guint index, GError **error);

GstCudamatDevice *
gst_cudamat_module_open (guint abi, guint index, GError **error)
{
  static GMutex lock;
  static GSList *devices;

  if (abi != GST_CUDAMAT_DEVICE_ABI) {
    GST_CUDAMAT_FAIL (error, NO_DEVICE,
        "the CUDA module is of interface version %d, but the library of %u; "
        "install the two from one build",
        GST_CUDAMAT_DEVICE_ABI, abi);
    return NULL;
  }

  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&lock);

  for (GSList *l = devices; l; l = l->next) {
    if (((CudaDevice *) l->data)->index == (gint) index)
      return l->data;
  }

  CudaDevice *self = g_new0 (CudaDevice, 1);

  self->index = (gint) index;
  if (!open_device (self, error)) {
    g_free (self);
    return NULL;
  }

  devices = g_slist_prepend (devices, self);
  return &self->parent;
}
