/* A bounded queue of pointers between threads. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GS_FOREVER_MS (INT64_C(1) << 40)

typedef struct gs_queue gs_queue;

gs_queue *gs_queue_new(size_t capacity);

/* A queue that is also full once its items hold `max_bytes`, so one item of any size fits. */
gs_queue *gs_queue_new_sized(size_t capacity, size_t max_bytes);

/* The items that remain are not freed. */
void gs_queue_free(gs_queue *queue);

/* Each gives up, with false, after `timeout_ms`. An item may be NULL. */
bool gs_queue_push(gs_queue *queue, void *item, int64_t timeout_ms);
bool gs_queue_push_sized(gs_queue *queue, void *item, size_t bytes, int64_t timeout_ms);
bool gs_queue_pop(gs_queue *queue, void **item, int64_t timeout_ms);
