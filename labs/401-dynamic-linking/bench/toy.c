// The three things whose start main.c times: a library that provides 256 functions, one that uses
// them all, and a program that only checks how many of the second were loaded.
#define FOUR(each, name) each(name##0) each(name##1) each(name##2) each(name##3)
#define SIXTEEN(each, name)                                                                        \
    FOUR(each, name##0) FOUR(each, name##1) FOUR(each, name##2) FOUR(each, name##3)
#define SIXTY_FOUR(each, name)                                                                     \
    SIXTEEN(each, name##0) SIXTEEN(each, name##1) SIXTEEN(each, name##2) SIXTEEN(each, name##3)
#define ALL(each)                                                                                  \
    SIXTY_FOUR(each, toy_0) SIXTY_FOUR(each, toy_1) SIXTY_FOUR(each, toy_2) SIXTY_FOUR(each, toy_3)

#if defined(PROVIDER)
long users_loaded;
#define DEFINE(name)                                                                               \
    void name(void) {}
ALL(DEFINE)

#elif defined(USER)
extern long users_loaded;
#define DECLARE(name) void name(void);
#define CALL(name) name();
ALL(DECLARE)

// Nobody calls it, as most of a real library is never called.
void use_all(void)
{
    ALL(CALL)
}

__attribute__((constructor)) static void count(void)
{
    users_loaded++;
}

#else
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const long *loaded = dlsym(RTLD_DEFAULT, "users_loaded");
    return argc != 2 || !loaded || *loaded != strtol(argv[1], NULL, 10);
}
#endif
