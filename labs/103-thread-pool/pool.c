// SOLUTION to lab 103. To write it yourself first, run: ./lab start 103

// Each mutex guards the fields below it, and each condition variable stands for one fact about
// them. A thread that needs the fact waits in a loop, since a wake-up is only a reason to look
// again. A thread that makes the fact true signals.
#include "pool.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct task_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_task; // count > 0, or closed
    pthread_cond_t has_room; // count < capacity, or closed
    bool closed;
    unsigned capacity;
    unsigned count;
    unsigned first;      // where the oldest task is
    struct task tasks[]; // a ring of `capacity` entries
};

struct task_queue *queue_create(unsigned capacity)
{
    struct task_queue *queue = calloc(1, sizeof *queue + capacity * sizeof(struct task));
    if (!queue)
        return NULL;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_task, NULL);
    pthread_cond_init(&queue->has_room, NULL);
    queue->capacity = capacity;
    return queue;
}

void queue_destroy(struct task_queue *queue)
{
    pthread_cond_destroy(&queue->has_room);
    pthread_cond_destroy(&queue->has_task);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

bool queue_put(struct task_queue *queue, struct task task)
{
    // Step 1: Wait until there is room or the queue is closed. If it is closed, return false.
    // Otherwise add the task behind the others and wake a taker.
    pthread_mutex_lock(&queue->lock);
    while (queue->count == queue->capacity && !queue->closed)
        pthread_cond_wait(&queue->has_room, &queue->lock);
    bool added = !queue->closed;
    if (added)
        queue->tasks[(queue->first + queue->count++) % queue->capacity] = task;
    pthread_mutex_unlock(&queue->lock);
    // After the unlock, or the woken thread may run at once and go back to sleep on the mutex.
    pthread_cond_signal(&queue->has_task);
    return added;
}

bool queue_take(struct task_queue *queue, struct task *task)
{
    // Step 1: Wait until there is a task or the queue is closed. Take the oldest task and wake a
    // putter. A closed queue still hands out what it holds: return false only when it is empty.
    pthread_mutex_lock(&queue->lock);
    while (queue->count == 0 && !queue->closed)
        pthread_cond_wait(&queue->has_task, &queue->lock);
    bool taken = queue->count > 0;
    if (taken) {
        *task = queue->tasks[queue->first];
        queue->first = (queue->first + 1) % queue->capacity;
        queue->count--;
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_room);
    return taken;
}

void queue_close(struct task_queue *queue)
{
    // Step 1: Mark the queue closed, and wake every thread that waits on it.
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->has_task);
    pthread_cond_broadcast(&queue->has_room);
}

struct worker {
    pthread_t thread;
    struct pool *pool;
    unsigned number;
};

struct pool {
    struct task_queue *queue;
    unsigned threads; // how many of `workers` were started
    struct worker *workers;

    pthread_mutex_t lock;
    pthread_cond_t idle; // unfinished == 0
    unsigned unfinished; // tasks submitted that have not yet returned
    int first_error;
};

void pool_submit(struct pool *pool, struct task task)
{
    // Counted first, or a quick worker could finish the task before it was ever unfinished.
    pthread_mutex_lock(&pool->lock);
    pool->unfinished++;
    pthread_mutex_unlock(&pool->lock);
    queue_put(pool->queue, task);
}

static void *work(void *argument)
{
    // Step 2: `argument` is this thread's struct worker. Take tasks and run them, holding no lock,
    // until the queue has no more to give; then return NULL. After each task, update `unfinished`
    // and `first_error`, and wake whoever waits for `idle` if it has become true.
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    struct task task;
    while (queue_take(pool->queue, &task)) {
        int error = task.run(task.argument, worker->number);

        // "Finished" and "succeeded" are two facts. A failed task has finished too.
        pthread_mutex_lock(&pool->lock);
        if (!pool->first_error)
            pool->first_error = error;
        if (--pool->unfinished == 0)
            pthread_cond_broadcast(&pool->idle);
        pthread_mutex_unlock(&pool->lock);
    }
    return NULL;
}

static void stop_workers(struct pool *pool)
{
    // Step 2: Make the workers finish what is queued and return, and join them all.
    queue_close(pool->queue);
    for (unsigned i = 0; i < pool->threads; i++)
        pthread_join(pool->workers[i].thread, NULL);
}

int pool_wait(struct pool *pool)
{
    // Step 3: Wait until every submitted task has returned. Return the first error, or 0.
    pthread_mutex_lock(&pool->lock);
    while (pool->unfinished > 0)
        pthread_cond_wait(&pool->idle, &pool->lock);
    int error = pool->first_error;
    pthread_mutex_unlock(&pool->lock);
    return error;
}

void pool_destroy(struct pool *pool)
{
    if (pool->queue && pool->workers) // pool_create() may have got only one of them
        stop_workers(pool);
    if (pool->queue)
        queue_destroy(pool->queue);
    pthread_cond_destroy(&pool->idle);
    pthread_mutex_destroy(&pool->lock);
    free(pool->workers);
    free(pool);
}

int pool_create(struct pool **created, unsigned threads, unsigned capacity)
{
    if (threads == 0 || capacity == 0)
        return -EINVAL;
    struct pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return -ENOMEM;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->idle, NULL);
    pool->queue = queue_create(capacity);
    pool->workers = calloc(threads, sizeof *pool->workers);

    int error = pool->queue && pool->workers ? 0 : -ENOMEM;
    while (!error && pool->threads < threads) {
        struct worker *worker = &pool->workers[pool->threads];
        *worker = (struct worker){.pool = pool, .number = pool->threads};
        error = -pthread_create(&worker->thread, NULL, work, worker); // it does not set errno
        if (!error)
            pool->threads++;
    }
    if (error)
        pool_destroy(pool);
    else
        *created = pool;
    return error;
}
