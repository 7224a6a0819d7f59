"""Each way to touch memory that a compiler does not announce, under both compilers."""

import pytest

PRELUDE = """#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif
struct two { long a, b; }; struct four { long a[4]; }; struct big { long a[400]; };
struct odd { char a[3]; }; struct floats { double a, b; };
typedef int vector __attribute__((vector_size(16)));
typedef int wide __attribute__((vector_size(32)));
typedef union {
    char text[40]; char byte; int number; struct two two; struct four four; struct big big;
    struct odd odd; struct floats floats; vector vector; wide wide; long double extended;
    _Complex double pair; __int128 huge; struct { unsigned low : 3, high : 14; } bits;
    struct __attribute__((packed)) { char a; long b; } packed; char *pointer; time_t time;
} shared;
#define BY_VALUE(T) static void take_##T(struct T value) { (void)value; } \\
    static struct T make_##T(void) { struct T made = {0}; return made; } \\
    static struct T get_##T(shared *s) { return s->T; }
BY_VALUE(two) BY_VALUE(four) BY_VALUE(big) BY_VALUE(odd) BY_VALUE(floats)
static void take_any(int count, ...) {}
static void say(const char *format, ...) {
    va_list list; va_start(list, format); vfprintf(stderr, format, list); va_end(list);
}
__attribute__((no_sanitize("thread"))) static void unsanitized(shared *s) { s->number = 1; }
__attribute__((optimize("O2"))) static int optimised(shared *s) { return s->number; }
static shared global;
"""
# The other thread touches one byte. In the last place, `it` is reached with no pointer.
PLACES = {
    "global": "\n#define it global\n",
    "heap": "static shared *made; made = calloc(1, sizeof *made);\n#define it (*made)\n",
    "local": "shared it = {0};\n",
}
STRUCTS = ("two", "four", "big", "odd", "floats")
READS = [
    *(f"take_{name}(it.{name})" for name in STRUCTS),
    *(f"get_{name}(&it)" for name in STRUCTS),
    "take_any(1, it.four)",
    "char to[32]; __builtin_memcpy(to, it.text, 32)",
    "char to[8]; __builtin_memmove(to, it.text, 8)",
    'int r = __builtin_memcmp(it.text, "ab", 2)',
    "int r = __builtin_strlen(it.text)",
    'int r = __builtin_strcmp(it.text, "a")',
    "vector v = it.vector + 1",
    "wide v = it.wide",
    "int r = it.vector[0]",
    "long double r = it.extended * 2",
    "_Complex double r = it.pair",
    "double r = __real__ it.pair",
    "__int128 r = it.huge",
    "int r = it.bits.high",
    "int r = *(const int *)&it.number",
    "int r = optimised(&it)",
    'printf("%d %5.1f %-3s", 1, 2.0, it.text)',
    'printf("%2$.*1$s", 2, it.text)',
    "printf(it.text)",
    'say("%s", it.text)',
    'char to[8]; snprintf(to, 8, "%s", it.text)',
    "perror(it.text)",
]
WRITES = [
    *(f"it.{name} = make_{name}()" for name in STRUCTS),
    *(f"it.{name} = (struct {name}){{0}}" for name in STRUCTS),
    *(f"__builtin_memset(it.text, 0, {size})" for size in (1, 8, 32)),
    "__builtin_memset(&it.big, 0, sizeof it.big)",
    '__builtin_memcpy(it.text, "abcdefg", 8)',
    '__builtin_strcpy(it.text, "ab")',
    "__builtin_add_overflow(1, 2, &it.number)",
    "it.vector = (vector){1}",
    "it.wide = (wide){1}",
    "it.extended = 1",
    "it.pair = 1",
    "it.bits.high = 1",
    "unsanitized(&it)",
    'printf("%n", &it.number)',
    'strtol("1", &it.pointer, 10)',
    "time(&it.time)",
]


def program(place, own, other, *, is_ordered=False):
    join = "pthread_join(thread, 0);"
    return (
        f"{PRELUDE}static void *touch(void *byte) {{ {other}; return 0; }}\n"
        f"int main(void) {{ {PLACES[place]} pthread_t thread;"
        f"pthread_create(&thread, 0, touch, &it); {join * is_ordered}\n"
        f'#line 7 "program.c"\n{own};\n{join * (not is_ordered)} }}\n'
    )


@pytest.fixture(params=["gcc", "clang"])
def explore(request, lab, home):
    lab.options["env"]["CC"] = request.param

    def command(text, *options):
        (home / "program.c").write_text(text)
        return lab("explore", "program.c", *options)

    return command


READ, WRITE = "char seen = *(char *)byte", "*(char *)byte = 0"


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("access", READS + WRITES)
def test_an_access_races_with_one_that_conflicts(access, place, explore):
    done = explore(program(place, access, WRITE if access in READS else READ))
    assert done.stdout.startswith("Data race"), done.stdout + done.stderr


@pytest.mark.parametrize("place", PLACES)
def test_reads_do_not_race_with_a_read(place, explore):
    done = explore(program(place, "".join(f"{{ {read}; }}" for read in READS), READ))
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("place", PLACES)
def test_no_access_races_after_a_join(place, explore):
    every = "".join(f"{{ {access}; }}" for access in READS + WRITES)
    done = explore(program(place, every, WRITE, is_ordered=True))
    assert done.returncode == 0, done.stdout + done.stderr
