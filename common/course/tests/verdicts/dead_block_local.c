// Exits 1: the thread's argument belongs to a block that has ended before the join.
// Says: Dead local
// Says: main's number
#include <pthread.h>
#include <stdio.h>
static void *show(void *given)
{
    printf("%d\n", *(int *)given);
    return NULL;
}
int main(int count, char **words)
{
    pthread_t thread;
    if (count > 0) {
        int number = count;
        pthread_create(&thread, NULL, show, &number);
    }
    pthread_join(thread, NULL);
}
