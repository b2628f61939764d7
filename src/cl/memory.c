/* Buffers within a budget. Freed ones wait in a pool, because making one costs more than a small fit. */
#include "base/util.h"
#include "cl/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const size_t HUGE_PAGE = 2 << 20;
static const size_t MAX_IDLE_HOST_BYTES = (size_t)1 << 30; /* Other programs want a CPU's memory too. */

static void destroy(struct dev_buffer *buffer) {
    clReleaseMemObject(buffer->memory);
    free(buffer);
}

/* With the lock held, like the next. */
static struct dev_buffer *take_idle(struct buffer_pool *pool, size_t index) {
    struct dev_buffer *buffer = pool->idle[index];
    pool->idle_bytes -= buffer->bytes;
    memmove(pool->idle + index, pool->idle + index + 1, (--pool->idle_count - index) * sizeof(void *));
    return buffer;
}

/* Destroys the oldest idle buffers until at most `bytes` are left, and there is room for one more. */
static void trim(struct buffer_pool *pool, size_t bytes) {
    size_t gone = 0;
    for (; pool->idle_bytes > bytes || pool->idle_count - gone == MAX_IDLE_BUFFERS; gone++) {
        pool->idle_bytes -= pool->idle[gone]->bytes;
        destroy(pool->idle[gone]);
    }
    pool->idle_count -= gone;
    memmove(pool->idle, pool->idle + gone, pool->idle_count * sizeof(void *));
}

void pool_empty(struct dev_device *device) {
    pthread_mutex_lock(&device->pool.lock);
    trim(&device->pool, 0);
    pthread_mutex_unlock(&device->pool.lock);
}

struct dev_buffer *dev_share(struct dev_buffer *buffer) {
    buffer->owners++;
    return buffer;
}

bool dev_is_shared(const struct dev_buffer *buffer) {
    return buffer->owners > 1;
}

size_t dev_capacity(const struct dev_buffer *buffer) {
    return buffer->bytes;
}

void dev_free(struct dev_buffer *buffer) {
    if (!buffer || atomic_fetch_sub(&buffer->owners, 1) > 1)
        return;
    struct buffer_pool *pool = &buffer->device->pool;
    size_t most = buffer->device->info.is_gpu ? SIZE_MAX : MAX_IDLE_HOST_BYTES;
    pthread_mutex_lock(&pool->lock);
    pool->used -= buffer->bytes;
    pool->idle_bytes += buffer->bytes;
    pool->idle[pool->idle_count++] = buffer;
    trim(pool, most);
    pthread_mutex_unlock(&pool->lock);
}

/* Counts `bytes` as used if the budget has room, and hands out an idle buffer of that size if there is one.
 */
static bool reserve(struct dev_device *device, size_t bytes, struct dev_buffer **idle) {
    struct buffer_pool *pool = &device->pool;
    pthread_mutex_lock(&pool->lock);
    bool fits = pool->used + bytes <= device->info.memory;
    if (fits) {
        pool->used += bytes;
        pool->peak = max_size(pool->peak, pool->used);
        for (size_t i = pool->idle_count; i-- > 0 && !*idle;) {
            if (pool->idle[i]->bytes == bytes)
                *idle = take_idle(pool, i);
        }
        trim(pool, device->info.memory - pool->used);
    }
    pthread_mutex_unlock(&pool->lock);
    return fits;
}

static void unreserve(struct buffer_pool *pool, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    pool->used -= bytes;
    pthread_mutex_unlock(&pool->lock);
}

struct mapping {
    void *start;
    size_t bytes;
};

static void CL_CALLBACK unmap(cl_mem memory, void *context) {
    (void)memory;
    struct mapping *mapping = context;
    munmap(mapping->start, mapping->bytes);
    free(mapping);
}

/* Huge pages spare a CPU most of its page faults and TLB misses. */
static cl_mem create_on_huge_pages(struct dev_device *device, size_t bytes) {
    struct mapping *mapping = malloc(sizeof *mapping);
    void *start =
        mapping ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (start == MAP_FAILED) {
        free(mapping);
        return NULL;
    }
    *mapping = (struct mapping){start, bytes};
    madvise(start, bytes, MADV_HUGEPAGE);
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_USE_HOST_PTR, bytes, start, NULL);
    if (memory && clSetMemObjectDestructorCallback(memory, unmap, mapping) == CL_SUCCESS)
        return memory;
    if (memory)
        clReleaseMemObject(memory);
    unmap(NULL, mapping);
    return NULL;
}

/* A GPU's driver allocates on first use. So use the buffer now, on a queue where a failure loses no other
 * work. */
static bool touch(struct dev_device *device, cl_mem memory) {
    static const cl_int zero;
    return clEnqueueFillBuffer(device->side_queue, memory, &zero, sizeof zero, 0, sizeof zero, 0, NULL,
                               NULL) == CL_SUCCESS &&
           clFinish(device->side_queue) == CL_SUCCESS;
}

static cl_mem create_memory(struct dev_device *device, size_t bytes) {
    if (!device->info.is_gpu && bytes >= HUGE_PAGE)
        return create_on_huge_pages(device, bytes);
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    if (memory && device->info.is_gpu && !touch(device, memory)) {
        clReleaseMemObject(memory);
        return NULL;
    }
    return memory;
}

/* NULL when the driver has no room. The run fails only if the device has failed. */
static struct dev_buffer *create(struct dev_run *run, size_t bytes) {
    struct dev_device *device = run->device;
    struct dev_buffer *buffer = malloc(sizeof *buffer);
    cl_mem memory = buffer ? create_memory(device, bytes) : NULL;
    if (buffer && !memory) { /* Another process may hold memory that the budget counts on. */
        pool_empty(device);
        memory = device_works(run) ? create_memory(device, bytes) : NULL;
    }
    if (!memory) {
        free(buffer);
        return NULL;
    }
    *buffer = (struct dev_buffer){.device = device, .memory = memory, .bytes = bytes};
    return buffer;
}

/* At most a thirty-second more, so that similar requests share buffers. */
static size_t size_class(size_t bytes) {
    size_t unit = 1024;
    while (unit * 64 <= bytes && unit < 16 * HUGE_PAGE)
        unit *= 2;
    return round_up(max_size(bytes, 1), unit);
}

struct dev_buffer *dev_alloc(struct dev_run *run, size_t bytes) {
    struct dev_device *device = run->device;
    struct buffer_pool *pool = &device->pool;
    if (!dev_claim(run))
        return NULL;
    if (bytes > device->info.max_buffer) {
        error_set(
            &run->error, ERROR_TOO_LARGE, "device_memory", NULL,
            "this needs a buffer of %zu MiB, and the limit is %zu MiB (--device-memory, or the device's own)",
            divide_up(bytes, 1 << 20), device->info.max_buffer >> 20);
        return NULL;
    }
    bytes = min_size(size_class(bytes), device->info.max_buffer);
    do {
        struct dev_buffer *buffer = NULL;
        if (!reserve(device, bytes, &buffer))
            continue;
        if (buffer || (buffer = create(run, bytes))) {
            buffer->owners = 1;
            return buffer;
        }
        unreserve(pool, bytes);
        if (!dev_ok(run))
            return NULL;
    } while (pool->evict && pool->evict(pool->evict_context));
    error_set(&run->error, ERROR_BUSY, "device_memory", NULL,
              "this needs %zu MiB of device memory beside the %zu MiB in use, and the limit is %zu MiB "
              "(--device-memory)",
              divide_up(bytes, 1 << 20), dev_memory_used(device) >> 20, device->info.memory >> 20);
    return NULL;
}

struct dev_buffer *dev_scratch(struct dev_run *run, size_t bytes) {
    enum { SMALL_SHARE = 256, LEAST = 1 << 14 };
    size_t rounded = LEAST,
           most = min_size(run->device->info.memory / SMALL_SHARE, run->device->info.max_buffer);
    while (rounded < bytes && rounded <= most)
        rounded *= 2;
    return dev_alloc(run, rounded <= most ? rounded : bytes);
}

void dev_set_evictor(struct dev_device *device, bool (*evict)(void *context), void *context) {
    device->pool.evict = evict;
    device->pool.evict_context = context;
}

static size_t read_locked(struct buffer_pool *pool, const size_t *count) {
    pthread_mutex_lock(&pool->lock);
    size_t value = *count;
    pthread_mutex_unlock(&pool->lock);
    return value;
}

size_t dev_memory_used(struct dev_device *device) {
    return read_locked(&device->pool, &device->pool.used);
}

size_t dev_memory_peak(struct dev_device *device) {
    return read_locked(&device->pool, &device->pool.peak);
}
