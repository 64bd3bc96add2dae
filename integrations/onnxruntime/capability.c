/* A node's level is the most times that a path to it leaves the claimed nodes. No path can leave a
 * level and come back to it, so the claimed nodes of each level are one partition. */
#include "capability.h"

#include "callbacks.h"
#include "errors.h"
#include "graph.h"
#include "node.h"

#include <stdlib.h>

typedef struct {
    bool is_claimed;
    bool is_constant; /* claimed, and computed from initializers alone */
    size_t level;
    size_t latest; /* the highest level that its consumers allow, or UNREAD */
} placement;

#define UNREAD SIZE_MAX

typedef struct {
    const OrtGraph *graph;
    const OrtLogger *logger;
    bool keeps_initializers;
    node_list nodes;
    placement *by_id, *current;
    size_t id_count;
} partitioner;

static OrtStatus *find_placement(const partitioner *p, const OrtNode *node, placement **out)
{
    size_t id;
    TRY(ort.Node_GetId(node, &id));
    *out = &p->by_id[id];
    return NULL;
}

/* Null for inputs, initializers, and values of an outer graph. */
static OrtStatus *find_producer(const partitioner *p, const OrtValueInfo *value, placement **out)
{
    const OrtNode *producer = NULL;
    size_t id = SIZE_MAX;
    if (value)
        TRY(ort.ValueInfo_GetValueProducer(value, &producer, NULL));
    if (producer)
        TRY(ort.Node_GetId(producer, &id));
    *out = id < p->id_count ? &p->by_id[id] : NULL;
    return NULL;
}

static OrtStatus *check_node(const OrtGraph *graph, const OrtNode *node)
{
    const char *owner;
    TRY(ort.Node_GetEpName(node, &owner));
    if (owner && *owner)
        return fail(ORT_NOT_IMPLEMENTED, "%s has it already", owner);
    const OrtNode *parent;
    TRY(ort.Graph_GetParentNode(graph, &parent));
    if (parent && partition_names_clash)
        return fail(ORT_NOT_IMPLEMENTED, "nested graphs need ONNX Runtime 1.24.4 or later");
    anydnn_node_t translated;
    OrtStatus *status = translate_node(graph, node, &translated);
    anydnn_node_destroy(translated);
    return status;
}

static OrtStatus *decide(const partitioner *p, const OrtNode *node, bool *is_claimed)
{
    const char *name, *op_type;
    TRY(ort.Node_GetName(node, &name));
    TRY(ort.Node_GetOperatorType(node, &op_type));
    OrtStatus *refusal = check_node(p->graph, node);
    *is_claimed = !refusal;
    if (refusal)
        log_info(p->logger, "anydnn leaves out the %s node \"%s\": %s", op_type, name,
                 ort.GetErrorMessage(refusal));
    ort.ReleaseStatus(refusal);
    return NULL;
}

static size_t levels_between(const placement *producer, const placement *consumer)
{
    return producer->is_claimed && !consumer->is_claimed;
}

static OrtStatus *follow_producer(void *context, const OrtValueInfo *value)
{
    const partitioner *p = context;
    placement *producer, *consumer = p->current;
    TRY(find_producer(p, value, &producer));
    bool is_constant = true;
    if (producer) {
        const size_t level = producer->level + levels_between(producer, consumer);
        if (level > consumer->level)
            consumer->level = level;
        is_constant = producer->is_constant;
    } else if (value) {
        TRY(ort.ValueInfo_IsConstantInitializer(value, &is_constant));
    }
    consumer->is_constant &= is_constant;
    return NULL;
}

static OrtStatus *limit_producer(void *context, const OrtValueInfo *value)
{
    const partitioner *p = context;
    placement *producer;
    TRY(find_producer(p, value, &producer));
    if (producer) {
        const size_t level = p->current->level - levels_between(producer, p->current);
        if (level < producer->latest)
            producer->latest = level;
    }
    return NULL;
}

static OrtStatus *visit_reads(partitioner *p, const OrtNode *node, value_visitor *visit)
{
    TRY(visit_values(node, INPUTS, visit, p));
    return visit_values(node, IMPLICIT_INPUTS, visit, p);
}

static OrtStatus *place_nodes(partitioner *p)
{
    for (size_t i = 0; i < p->nodes.count; i++) {
        bool is_claimed;
        TRY(decide(p, p->nodes.items[i], &is_claimed));
        TRY(find_placement(p, p->nodes.items[i], &p->current));
        *p->current = (placement){is_claimed, .is_constant = is_claimed, .latest = UNREAD};
        TRY(visit_reads(p, p->nodes.items[i], follow_producer));
    }
    /* Constants move up to their first reader. Otherwise the first partition would dequantise the
     * weights of all the others, on every run. */
    for (size_t i = p->nodes.count; i-- > 0;) {
        TRY(find_placement(p, p->nodes.items[i], &p->current));
        if (p->current->is_constant && p->current->latest != UNREAD)
            p->current->level = p->current->latest;
        TRY(visit_reads(p, p->nodes.items[i], limit_producer));
    }
    return NULL;
}

static OrtStatus *claim_levels(const partitioner *p, const OrtNode **members,
                               OrtEpGraphSupportInfo *claims)
{
    const fusion_options fusion = {OLDEST_API,
                                   .drop_constant_initializers = !p->keeps_initializers};
    size_t claimed = 0, partitions = 0, highest = 0;
    for (size_t level = 0; level <= highest; level++) {
        size_t count = 0;
        for (size_t i = 0; i < p->nodes.count; i++) {
            placement *place;
            TRY(find_placement(p, p->nodes.items[i], &place));
            if (place->level > highest)
                highest = place->level;
            if (place->is_claimed && place->level == level)
                members[count++] = p->nodes.items[i];
        }
        if (count == 0)
            continue;
        TRY(ort.EpGraphSupportInfo_AddNodesToFuse(claims, members, count,
                                                  (const OrtNodeFusionOptions *)&fusion));
        claimed += count;
        partitions++;
    }
    log_info(p->logger, "anydnn claims %zu of %zu nodes; partitions: %zu", claimed, p->nodes.count,
             partitions);
    return NULL;
}

static OrtStatus *partition_graph(partitioner *p, OrtEpGraphSupportInfo *claims)
{
    TRY(list_nodes(p->graph, &p->nodes));
    for (size_t i = 0; i < p->nodes.count; i++) {
        size_t id;
        TRY(ort.Node_GetId(p->nodes.items[i], &id));
        if (id >= p->id_count)
            p->id_count = id + 1;
    }
    p->by_id = calloc(p->id_count + 1, sizeof *p->by_id);
    if (!p->by_id)
        return out_of_memory();
    TRY(place_nodes(p));
    const OrtNode **members = calloc(p->nodes.count + 1, sizeof(const OrtNode *));
    OrtStatus *status = members ? claim_levels(p, members, claims) : out_of_memory();
    free(members);
    return status;
}

OrtStatus *claim_partitions(const OrtGraph *graph, const OrtLogger *logger, bool keeps_initializers,
                            OrtEpGraphSupportInfo *claims)
{
    partitioner p = {graph, logger, keeps_initializers};
    OrtStatus *status = partition_graph(&p, claims);
    free(p.nodes.items);
    free(p.by_id);
    return status;
}
