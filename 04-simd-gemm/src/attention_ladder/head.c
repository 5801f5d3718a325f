// The products of one head, from which the rungs are built.
#include "attention_ladder/ladder.h"

#include "gemm/gemm.h"

#include <math.h>

float gr_key_score(gr_one_head *head, int64_t query, int64_t key) {
    float sum = 0;
    for (int64_t d = 0; d < head->size; d++)
        sum += head->queries[query * head->size + d] * head->keys[key * head->size + d];
    head->scores++;
    return head->scale * sum;
}

bool gr_compute_scores(gr_one_head *head, gr_score_block block) {
    gr_gemm gemm = {.m = block.queries,
                    .n = block.keys,
                    .k = head->size,
                    .alpha = head->scale,
                    .a = {head->queries + block.first_query * head->size, head->size, 1},
                    .b = {head->keys + block.first_key * head->size, 1, head->size},
                    .c = {block.elements, block.keys, 1}};
    if (!gr_gemm_run(&gemm, &(gr_error){0}))
        return false;
    for (int64_t i = 0; i < block.queries; i++)
        for (int64_t j = block.keys - 1; j >= 0 && block.first_key + j > block.first_query + i; j--)
            block.elements[i * block.keys + j] = -INFINITY;
    head->scores += block.queries * block.keys;
    return true;
}

bool gr_add_weighted_values(const gr_one_head *head, gr_score_block block) {
    gr_gemm gemm = {.m = block.queries,
                    .n = head->size,
                    .k = block.keys,
                    .alpha = 1,
                    .beta = 1,
                    .a = {block.elements, block.keys, 1},
                    .b = {head->values + block.first_key * head->size, head->size, 1},
                    .c = {head->output + block.first_query * head->size, head->size, 1}};
    return gr_gemm_run(&gemm, &(gr_error){0});
}
