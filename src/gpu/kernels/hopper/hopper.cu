/* Hopper's instructions, and the ring of stages through which a producer feeds its consumers.
 * Shared memory is addressed by 32-bit offsets throughout. */

#ifndef CLUSTER_SIZE
#define CLUSTER_SIZE 1
#endif
#ifndef STAGES
#define STAGES 1
#endif

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

FUNCTION void mbarrier_init(unsigned barrier, int arrivals)
{
    PTX("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

/* Arrives, and has the phase also wait for `bytes` of copies. */
FUNCTION void mbarrier_expect_tx(unsigned barrier, int bytes)
{
    PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes));
}

/* Arrives at the same barrier in group `rank` of the cluster. */
FUNCTION void mbarrier_arrive(unsigned barrier, int rank)
{
#if CLUSTER_SIZE > 1
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(barrier) : "r"(rank));
    PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier));
#else
    PTX("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier));
#endif
}

FUNCTION void mbarrier_wait(unsigned barrier, unsigned parity)
{
    PTX("{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(barrier),
        "r"(parity));
}

/* Whether its first phase is over. This does not wait. */
FUNCTION bool mbarrier_test(unsigned barrier)
{
    unsigned is_over;
    PTX("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, "
        "p; }"
        : "=r"(is_over)
        : "r"(barrier));
    return is_over;
}

/* Makes new barriers known to TMA, and to every thread of the cluster. */
FUNCTION void publish_barriers(void)
{
    PTX("fence.mbarrier_init.release.cluster;\n fence.proxy.async.shared::cta;" ::);
#if CLUSTER_SIZE > 1
    PTX("barrier.cluster.arrive.relaxed;\n barrier.cluster.wait;" ::);
#endif
    group_barrier();
}

/* One thread of a converged warp. The compiler then keeps its work in uniform registers. */
FUNCTION bool is_elected(void)
{
    unsigned elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

struct ring_position {
    unsigned stage, parity;

    __device__ void advance(void)
    {
        parity ^= stage == STAGES - 1;
        stage = stage == STAGES - 1 ? 0 : stage + 1;
    }
    __device__ void skip(unsigned steps)
    {
        parity ^= (stage + steps) / STAGES & 1;
        stage = (stage + steps) % STAGES;
    }
};

FUNCTION void prefetch_tensor_map(const tensor_map *map)
{
    PTX("prefetch.tensormap [%0];" ::"l"(map));
}

struct box_corner {
    int x[4];
};

#define LOAD_TENSOR(form) \
    "cp.async.bulk.tensor." form ".shared::cluster.global.mbarrier::complete_tx::bytes"
#define HINT ".L2::cache_hint"
#define MULTICAST ".multicast::cluster"
#define WHOLE_CLUSTER "h"((unsigned short)((1 << CLUSTER_SIZE) - 1))

/* A multicast box lands at the same offset in every group of the cluster. */
FUNCTION void tma_load(unsigned to, const tensor_map *map, unsigned barrier, box_corner at,
                       bool multicasts, bool streams = false)
{
#define BOX " [%0], [%1, {%3, %4, %5, %6}], [%2]"
#define VALUES \
    "r"(to), "l"(map), "r"(barrier), "r"(at.x[0]), "r"(at.x[1]), "r"(at.x[2]), "r"(at.x[3])
    if (multicasts && streams)
        PTX(LOAD_TENSOR("4d") MULTICAST HINT BOX ", %7, %8;" ::VALUES, WHOLE_CLUSTER,
            "l"(evict_first()));
    else if (multicasts)
        PTX(LOAD_TENSOR("4d") MULTICAST BOX ", %7;" ::VALUES, WHOLE_CLUSTER);
    else if (streams)
        PTX(LOAD_TENSOR("4d") HINT BOX ", %7;" ::VALUES, "l"(evict_first()));
    else
        PTX(LOAD_TENSOR("4d") BOX ";" ::VALUES);
#undef BOX
#undef VALUES
}

/* Of bytes that lie together, and are read once. */
FUNCTION void bulk_load(unsigned to, const void *from, int bytes, unsigned barrier)
{
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes" HINT
        " [%0], [%1], %2, [%3], %4;" ::"r"(to),
        "l"(from), "r"(bytes), "r"(barrier), "l"(evict_first()));
}

/* Brings a box into the L2 cache. */
FUNCTION void tma_prefetch(const tensor_map *map, box_corner at)
{
    PTX("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(map),
        "r"(at.x[0]), "r"(at.x[1]), "r"(at.x[2]), "r"(at.x[3]));
}

/* An im2col load: the source under one tap, for consecutive output pixels. `pixel` and `shift` are
 * innermost first, and the image comes after the spatial axes. */
FUNCTION void tma_load_im2col(unsigned to, const tensor_map *map, unsigned barrier, int channel,
                              const int pixel[4], const unsigned short shift[3], bool multicasts)
{
#if WINDOW_RANK + HAS_GROUP_AXIS == 1
#define FORM "3d.im2col"
#define BOX " [%0], [%1, {%3, %4, %5}], [%2], {%8}"
#elif WINDOW_RANK + HAS_GROUP_AXIS == 2
#define FORM "4d.im2col"
#define BOX " [%0], [%1, {%3, %4, %5, %6}], [%2], {%8, %9}"
#else
#define FORM "5d.im2col"
#define BOX " [%0], [%1, {%3, %4, %5, %6, %7}], [%2], {%8, %9, %10}"
#endif
#define VALUES                                                                                  \
    "r"(to), "l"(map), "r"(barrier), "r"(channel), "r"(pixel[0]), "r"(pixel[1]), "r"(pixel[2]), \
        "r"(pixel[3]), "h"(shift[0]), "h"(shift[1]), "h"(shift[2])
    if (multicasts)
        PTX(LOAD_TENSOR(FORM) MULTICAST BOX ", %11;" ::VALUES, WHOLE_CLUSTER);
    else
        PTX(LOAD_TENSOR(FORM) BOX ";" ::VALUES);
#undef FORM
#undef BOX
#undef VALUES
}

/* Lets TMA see what this thread has written to shared memory. */
FUNCTION void fence_proxy_async(void)
{
    PTX("fence.proxy.async.shared::cta;" ::);
}

FUNCTION void tma_store(unsigned from, const tensor_map *map, box_corner at)
{
    PTX("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%1, {%2, %3, %4, %5}], [%0];\n"
        "cp.async.bulk.commit_group;" ::"r"(from),
        "l"(map), "r"(at.x[0]), "r"(at.x[1]), "r"(at.x[2]), "r"(at.x[3]));
}

/* Waits until all but this thread's last `pending` stores have read their shared memory. */
template <int pending> FUNCTION void tma_store_wait(void)
{
    PTX("cp.async.bulk.wait_group.read %0;" ::"n"(pending));
}

/* Four matrices of 8 x 8. Each lane gives the address of one line. */
FUNCTION void ldmatrix(unsigned to[4], unsigned from)
{
    PTX("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
        : "r"(from));
}

/* Where TMA puts the byte at `offset` of a box with lines of `line_bytes`. */
FUNCTION unsigned swizzled(unsigned offset, int line_bytes)
{
    return offset ^ (offset >> 3 & (line_bytes - 16));
}

/* Describes such a box to wgmma. Adding n to a descriptor moves it on by 16 n bytes. */
FUNCTION uint64 matrix_descriptor(unsigned address, int line_bytes, int panel_bytes)
{
    const uint64 swizzle = line_bytes == 128 ? 1 : line_bytes == 64 ? 2 : 3;
    return (address & 0x3ffff) / 16 | (uint64)(panel_bytes / 16) << 16 |
           (uint64)(8 * line_bytes / 16) << 32 | swizzle << 62;
}

/* The descriptor `bytes` further on. Its upper half stays a constant. */
FUNCTION uint64 advanced(uint64 descriptor, int bytes)
{
    return descriptor & ~0xffffffffULL | (unsigned)descriptor + bytes / 16;
}

/* For the wgmma() that the planner prints. */
#define FOUR_OPERANDS(kind, s) kind((s)[0]), kind((s)[1]), kind((s)[2]), kind((s)[3])

FUNCTION void wgmma_fence(void)
{
    PTX("wgmma.fence.sync.aligned;" ::);
}

FUNCTION void wgmma_commit(void)
{
    PTX("wgmma.commit_group.sync.aligned;" ::);
}

template <int pending> FUNCTION void wgmma_wait(void)
{
    PTX("wgmma.wait_group.sync.aligned %0;" ::"n"(pending));
}

/* Keeps the compiler from moving the use of a sum across a wait. */
FUNCTION void pin(float &sum)
{
    PTX("" : "+f"(sum) :);
}

FUNCTION void pin(unsigned &pair)
{
    PTX("" : "+r"(pair) :);
}

FUNCTION void pin(int &sum)
{
    PTX("" : "+r"(sum) :);
}

template <int count, typename element> FUNCTION void pin_all(element *values)
{
    UNROLL
    for (int i = 0; i < count; i++)
        pin(values[i]);
}

template <int count, typename element> FUNCTION void pin(element (&values)[count])
{
    pin_all<count>(values);
}
