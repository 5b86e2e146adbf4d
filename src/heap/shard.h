/* Threads are dealt out to shards. Each shard has its own central lists, pool and records, so
 * threads of different shards rarely meet at a lock or share a cache line. */
#pragma once

#define SHARDS_MAX 64
