/* The interface that every driver implements. Drivers know nothing of primitives. */
#pragma once

#include "core/buffer.h"
#include "core/shared.h"
#include "driver/device_info.h"
#include "driver/tensor_map.h"

typedef struct driver driver;

/* A device that is open. Counted; each driver extends it. */
typedef struct context {
    shared counted;
    const driver *driver;
    /* Contexts that agree in these two can use each other's buffers and queues. The second is null
     * where a handle has only one device. */
    void *handle, *member;
    void *found_as; /* the handle under which find() gives the device, or the whole that it is part
                       of */
    device_info device;
    atomic_int engines; /* that are made on it */
} context;

/* Work runs in the order in which it was queued. */
typedef struct queue {
    context *context;
    void *handle;
    bool needs_barriers; /* a caller's queue that does not keep that order by itself */
} queue;

/* Has the low bits of where the buffer starts. */
static inline uintptr_t start_bits(buffer b)
{
    return b.is_address ? (uintptr_t)b.handle : b.host_bits;
}

/* A loaded entry point. Counted; each driver extends it. Many threads may launch one at once. */
typedef struct kernel {
    shared counted;
    context *context;
    int max_group_size; /* the size that it declares, if it does */
} kernel;

/* A buffer, or else bytes that are passed by value. */
typedef struct {
    const buffer *buffer;
    const void *bytes;
    size_t size;
} kernel_argument;

enum { MAX_KERNEL_ARGUMENTS = 96 };

typedef struct {
    int64_t groups[3];
    int group_size[3];
    int dynamic_local_memory; /* in bytes; only where device_info has it */
    int cluster_size;         /* groups along x that run together; 0 or 1 for none */
    /* The kernel waits for the previous one itself, so programmatic dependent launch (PDL) is
     * safe. */
    bool waits_for_previous;
    /* The L1 cache takes the least that it can of a multiprocessor's shared memory. That split is
     * fixed while a kernel runs, and the next one starts early only if it fits. */
    bool leaves_local_memory;
    bool has_generated_arguments; /* together with its source, so they need no check */
} launch_shape;

/* Compiled code, from malloc(). */
typedef struct {
    void *bytes;
    size_t size;
} binary;

/* A device that a driver has found, and not yet opened. */
typedef struct {
    void *handle;
    bool is_cpu;
    uint8_t uuid[16]; /* of the physical card; zeros if unknown */
} found_device;

/* AMD's OpenCL reports no UUID, so every driver makes one from the card's PCI address. */
static inline void identify_amd_card(found_device *card, int bus, int slot)
{
    *card = (found_device){card->handle, false, {'A', 'M', 'D', (uint8_t)bus, (uint8_t)slot}};
}

static inline bool is_amd_card(const found_device *card)
{
    return card->uuid[0] == 'A' && card->uuid[1] == 'M' && card->uuid[2] == 'D';
}

enum { MAX_DEVICES = 64 };

typedef struct {
    int count;
    found_device devices[MAX_DEVICES];
} found_devices;

struct driver {
    const char *name;

    /* Loads the vendor's library. A failure's message says why there are no devices. */
    status (*find)(found_devices *out);
    status (*open)(void *device, context **out);
    /* Called when the last engine on `c` is destroyed. May be null. */
    void (*rest)(context *c);
    /* Whether the program has reset the device since `c` was opened. May be null. */
    bool (*was_reset)(const context *c);

    /* A driver with both kinds of buffer makes the kind that `out->is_address` names. */
    status (*allocate)(context *c, size_t size, buffer *out);
    /* Checks a caller's opaque buffer and takes a reference, which free() drops. Null if the
     * driver has only addresses. */
    status (*hold)(context *c, buffer *b, size_t size);
    /* Checks a caller's address. Null if the driver takes any. */
    status (*check_address)(context *c, const void *address, size_t size);
    /* Work in flight may still use the buffer. */
    void (*free)(context *c, buffer b);
    /* These two return when the host's bytes are free to use. */
    status (*upload)(const queue *q, buffer to, size_t offset, const void *from, size_t size);
    status (*download)(const queue *q, void *to, buffer from, size_t offset, size_t size);

    /* Where the API has a default stream, the queue's work is in order with that one's. */
    status (*create_queue)(context *c, queue *out);
    void (*destroy_queue)(queue *q);
    status (*wait)(const queue *q);

    /* A failure's message holds the start of the compiler's log. */
    status (*compile)(context *c, const char *source, const char *options, binary *out);
    status (*load)(context *c, binary code, const char *entry, kernel **out);
    status (*launch)(const queue *q, const kernel *k, const launch_shape *shape,
                     const kernel_argument *arguments, int count);

    /* Where device_info has tensor maps. A map is encoded once, and given its address at each
     * launch. */
    status (*describe_tensor)(context *c, const tensor_map_request *request, tensor_map *out);
    status (*aim_tensor)(context *c, tensor_map *map, buffer b, size_t offset);

    /* Null where the driver cannot turn a run of launches into one. */
    bool (*is_capturing)(const queue *q); /* for us or for the queue's owner */
    /* A capture on one of create_queue()'s would keep every thread from the default stream. */
    status (*create_capture_queue)(context *c, queue *out);
    status (*begin_capture)(const queue *q);
    status (*end_capture)(const queue *q, void **graph);
    status (*launch_graph)(const queue *q, void *graph);
    void (*destroy_graph)(context *c, void *graph);
};

extern const driver host_driver;
/* Once a driver is loaded, only driver/fork.c changes it. */
extern driver cuda_driver, hip_driver, opencl_driver;
