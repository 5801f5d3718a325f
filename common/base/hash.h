// The one hash: for tables, caches and checksums, and no defence against an attacker.
// Checkpoints store its values in their recipes, so those values must never change.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Mixes one more word into a hash. Only the result's high bits are well mixed.
static inline uint64_t gr_hash_step(uint64_t hash, uint64_t word) {
    return (hash ^ hash >> 29 ^ word) * 0x9E3779B97F4A7C15U;
}

// To hash several pieces, give each the hash of the one before as its seed.
static inline uint64_t gr_hash(uint64_t seed, const void *bytes, size_t count) {
    uint64_t hash = seed ^ count, word = 0;
    const char *next = bytes;
    for (; count >= sizeof word; count -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = gr_hash_step(hash, word);
    }
    for (; count > 0; count--)
        hash = gr_hash_step(hash, (unsigned char)*next++);
    return hash ^ hash >> 32;
}
