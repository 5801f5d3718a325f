// Ranks a function's instructions so that lanes which have parted meet again as early as they can.
//
// A warp always runs its lanes of lowest rank. Ranks follow the control flow, not the addresses:
// an instruction comes after all that lead to it, and a loop's body comes before what follows the
// loop. Lanes that go round again wait at the loop's `loop_end` for the rest of that turn.
#include "engine/load/loader.h"

typedef struct node {
    uint32_t order;       // in reverse postorder, from 1; 0 if unreachable
    uint32_t next_edge;   // of the search
    uint32_t first_edge;  // of those that lead here, plus 1
    uint32_t loop, outer; // the heads of its innermost loop and of one further out, plus 1
    uint32_t size;        // the ranks that it takes, with its loop if it is a head
    uint32_t next_rank;   // within its loop
    bool is_head;
} node;

typedef struct edge {
    uint32_t from, next;
} edge;

typedef struct graph {
    const sim_module *module;
    uint32_t entry, count;
    node *nodes;
    edge *edges;
    uint32_t *sorted, *stack;
} graph;

// A depth-first search. Fills the end of `sorted`, and returns where that part starts.
static uint32_t sort(graph *g) {
    uint32_t first = g->count, depth = 1, edge_count = 0;
    g->nodes[0].order = 1;
    while (depth) {
        uint32_t at = g->stack[depth - 1];
        uint32_t site = sim_successor(g->module, g->entry + at, g->nodes[at].next_edge++);
        if (site == SIM_NOWHERE) {
            g->nodes[at].order = first;
            g->sorted[--first] = at;
            depth--;
            continue;
        }
        node *next = &g->nodes[site - g->entry];
        g->edges[edge_count++] = (edge){at, next->first_edge};
        next->first_edge = edge_count;
        if (!next->order) {
            next->order = 1;
            g->stack[depth++] = site - g->entry;
        }
    }
    return first;
}

static uint32_t outermost(node *nodes, uint32_t at) {
    uint32_t top = at;
    while (nodes[top].outer)
        top = nodes[top].outer - 1;
    if (top != at)
        nodes[at].outer = top + 1;
    return top;
}

// A loop is whatever leads back to its head from later on. Inner loops have been found already.
static void find_loop(graph *g, uint32_t head) {
    node *nodes = g->nodes;
    uint32_t depth = 0;
    nodes[head].size = 1;
    g->stack[depth++] = head;
    while (depth) {
        for (uint32_t e = nodes[g->stack[--depth]].first_edge; e; e = g->edges[e - 1].next) {
            uint32_t member = outermost(nodes, g->edges[e - 1].from);
            if (nodes[member].order < nodes[head].order)
                continue;
            nodes[head].is_head = true;
            if (member == head)
                continue;
            nodes[member].loop = nodes[member].outer = head + 1;
            nodes[head].size += nodes[member].size;
            g->stack[depth++] = member;
        }
    }
    nodes[head].size += nodes[head].is_head;
}

void sim_rank_instructions(sim_loader *loader, const sim_function *function) {
    graph g = {loader->module, function->entry, .count = function->end - function->entry};
    size_t edge_count = 0;
    for (uint32_t site = function->entry; site < function->end; site++)
        for (uint32_t i = 0; sim_successor(g.module, site, i) != SIM_NOWHERE; i++)
            edge_count++;
    g.nodes = sim_scratch(loader, g.count * (sizeof(node) + 2 * sizeof(uint32_t)) +
                                      edge_count * sizeof(edge));
    g.edges = (edge *)(g.nodes + g.count);
    g.sorted = (uint32_t *)(g.edges + edge_count);
    g.stack = g.sorted + g.count;

    uint32_t first = sort(&g), next_rank = 0;
    for (uint32_t i = g.count; i-- > first;)
        find_loop(&g, g.sorted[i]);
    for (uint32_t i = first; i < g.count; i++) {
        node *n = &g.nodes[g.sorted[i]];
        uint32_t *cursor = n->loop ? &g.nodes[n->loop - 1].next_rank : &next_rank;
        sim_instruction *in = &loader->module->code.items[g.entry + g.sorted[i]];
        in->rank = *cursor;
        in->loop_end = *cursor + n->size - 1;
        n->next_rank = *cursor + 1;
        *cursor += n->size;
    }
}
