"""A reduction, or another core, changes how long a search takes and never what it finds."""

import json
import os
import random
import re
from collections import Counter

import pytest
from conftest import run
from test_explore_loops import Built, verdict_of

RANDOM_PROGRAMS = int(os.environ.get("RANDOM_PROGRAMS", "80"))
REDUCTIONS = ["first-rounds", "waits", "retries", "barriers"]
# X and Y are two variables, V is a value, and each of L, S, U and W is drawn anew where it stands.
PHRASES = [
    "store(X, V, S)",
    "note(load(X, L))",
    "note(add(X, 1, U))",
    "store(data, V, relaxed); store(X, V, S)",
    "atomic_thread_fence(memory_order_U)",
    "while (!load(X, L)) {} note(load(data, relaxed))",
    "do r = load(X, L); while (r < V); note(r); note(load(Y, L))",
    "r = load(X, L); while (r < V) r = load(X, L); note(r); note(load(data, relaxed))",
    "r = load(X, L); if (!r) note(load(Y, L)); while (!r) r = load(X, L); note(r)",
    "r = load(X, L); int zero = !r; while (r < 2) r = load(X, L); note(zero)",
    "while (load(X, L) == 1) {} note(load(Y, L))",
    "while (!load(X, L) && !load(Y, L)) {}",
    "r = 0; while (!load(X, L)) r = 1; note(r)",
    "int tried[2] = {0}, *at = tried; while (!load(X, L)) tried[1] = 1; note(at[1])",
    "int tried[2] = {0}, at = 1; while (!load(X, L)) tried[1] = 1; note(tried[at])",
    "while (!load(X, L)) r = plain; note(r)",
    "plain = V; store(X, V, S)",
    "while (swap(busy, 1, U)) {} INSIDE; store(busy, 0, S)",
    "do while (load(busy, L)) {} while (swap(busy, 1, U)); INSIDE; store(busy, 0, S)",
    "do r = 0; while (!cas(W, busy, r, 1, U, relaxed)); INSIDE; add(busy, -1, U)",
    "r = add(next, 1, relaxed); while (load(turn, L) != r) {} INSIDE; store(turn, r + 1, S)",
    "pthread_mutex_lock(&m); INSIDE; pthread_mutex_unlock(&m)",
    "r = load(X, L); while (!cas(W, X, r, r + 1, U, relaxed)) {} note(r); note(load(data, L))",
    "r = load(X, L); while (r < 2 && !cas(W, X, r, r + 1, seq_cst, L)) {} note(r)",
    "int first = r = load(X, L); while (!cas(W, X, r, V, seq_cst, L)) {} note(r); note(first)",
    "r = load(X, L); int odd = r & 1; while (!cas(W, X, r, V, seq_cst, L)) {} note(odd)",
    "r = load(X, L); do own = r; while (!cas(W, X, r, V, seq_cst, L)); note(own)",
    "r = load(X, L); while (!cas(strong, X, r, V, seq_cst, L)) own = 1; note(own)",
    "do r = load(X, L); while (!cas(W, X, r, r + V, U, relaxed)); note(r)",
    "r = load(X, L); note(cas(weak, X, r, V, U, relaxed)); note(r)",
]
INSIDE = ["note(load(data, relaxed)); store(data, V, relaxed)"] * 2 + ["note(plain++)"]
HELPING = "store(x, 2, S); store(y, 2, S)"
MEETING = "pthread_barrier_wait(&barrier)"
PRELUDE = r"""
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#define load(at, order) atomic_load_explicit(&at, memory_order_##order)
#define store(at, value, order) atomic_store_explicit(&at, value, memory_order_##order)
#define add(at, value, order) atomic_fetch_add_explicit(&at, value, memory_order_##order)
#define swap(at, value, order) atomic_exchange_explicit(&at, value, memory_order_##order)
#define cas(kind, at, seen, value, success, failure) atomic_compare_exchange_##kind##_explicit( \
    &at, &seen, value, memory_order_##success, memory_order_##failure)
#define note(value) (noted = noted * 10 + (value) + 1)
atomic_int x, y, data, busy, next, turn;
int plain;
_Thread_local int own;
pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t barrier;
"""
MAIN = r"""
int main(int count, char **words)
{
    void *(*const *bodies)(void *) = programs[atoi(words[1])], *noted[3] = {0};
    pthread_t threads[3];
    pthread_barrier_init(&barrier, NULL, 2);
    for (int i = 0; bodies[i]; i++)
        pthread_create(&threads[i], NULL, bodies[i], NULL);
    for (int i = 0; bodies[i]; i++)
        pthread_join(threads[i], &noted[i]);
    printf("%p %p %p %d %d %d", noted[0], noted[1], noted[2], x, y, data);
}
"""


def in_c(phrase, dice):
    choices = {
        "V": "12",
        "L": ["relaxed", "relaxed", "acquire", "seq_cst"],
        "S": ["relaxed", "release", "release", "seq_cst"],
        "U": ["relaxed", "acquire", "release", "acq_rel", "seq_cst"],
        "W": ["weak", "strong"],
    }
    fixed = dict(zip("XY", dice.choice(["xy", "xy", "yx"]), strict=True))
    phrase = phrase.replace("INSIDE", dice.choice(INSIDE))
    draw = lambda found: fixed.get(found[0]) or dice.choice(choices[found[0]])  # noqa: E731
    return "{ " + re.sub("[A-Z]", draw, phrase) + "; }"


def random_program(dice):
    lengths = dice.choice([(2, 2), (3, 1), (1, 1, 1), (2, 1, 0), (2, 1, 1)])
    favourites = dice.sample(PHRASES, 4)  # so that threads meet
    threads = [dice.choices(favourites, k=length) for length in lengths]
    threads[-1].insert(dice.randint(0, len(threads[-1])), HELPING)
    for _ in range(dice.choice([0, 0, 0, 0, 1, 2])):
        for thread in dice.sample(threads, 2):
            thread.insert(dice.randint(0, len(thread)), MEETING)
    return [" ".join(in_c(phrase, dice) for phrase in phrases) for phrases in threads]


def source_of(programs):
    lines, table = [PRELUDE], []
    for number, program in enumerate(programs):
        names = [f"thread_{number}_{i}" for i in range(len(program))]
        table.append(f"{{{', '.join(names)}}}")
        for name, body in zip(names, program, strict=True):
            lines.append(f"void *{name}(void *unused) {{ int r = 0; long noted = 0;")
            lines.append(f"{body} return (void *)noted; }}")
    return "\n".join(
        [*lines, f"void *(*const programs[][4])(void *) = {{{', '.join(table)}}};", MAIN]
    )


def test_a_random_program_has_the_same_outcomes_with_each_reduction_on_and_off(tmp_path):
    dice = random.Random(int(os.environ.get("SEED", "1")))
    programs = [random_program(dice) for _ in range(RANDOM_PROGRAMS)]
    (tmp_path / "all.c").write_text(source_of(programs))
    built, seen = Built(tmp_path / "all.c", tmp_path), Counter()

    def search(number, without):
        result = json.loads(run(*built.command(number), env={"FASTPATH_WITHOUT": without}).stdout)
        assert not (result["refused"] or result["limit"]), f"{without}: {programs[number]}"
        return result

    for number, program in enumerate(programs):
        reduced = search(number, "")
        seen[verdict_of(reduced)] += 1
        for without in [*REDUCTIONS, " ".join(REDUCTIONS)]:
            plainer = search(number, without)
            assert bool(plainer["finding"]) == bool(reduced["finding"]), f"{without}: {program}"
            if verdict_of(reduced) == "complete":
                assert set(plainer["outputs"]) <= set(reduced["outputs"]), f"{without}: {program}"
            if verdict_of(plainer) == "complete":
                assert set(plainer["outputs"]) >= set(reduced["outputs"]), f"{without}: {program}"
                # That one leaves out no complete execution at all.
                if without == "waits" and MEETING not in str(program):
                    assert reduced["executions"] >= plainer["executions"], program
                seen[without] += plainer["runs"] > reduced["runs"]
    print(seen)
    assert all(seen[key] for key in [*REDUCTIONS, "race", "deadlock"]), seen
    assert seen["complete"] > len(programs) / 2, seen


IN_TURN = """
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
atomic_int next, serving;
long order;
void *work(void *number)
{
    int mine = next++;
    while (serving != mine)
        continue;
    order = order * 10 + (long)number;
    serving++;
    return NULL;
}
int main(int count, char **words)
{
    pthread_t threads[7];
    for (long i = 0; i < 7; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    for (int i = 0; i < 7; i++)
        pthread_join(threads[i], NULL);
    assert(order % 100000 != atol(words[1]));
}
"""


@pytest.fixture(scope="module")
def in_turn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("in_turn")
    (folder / "in_turn.c").write_text(IN_TURN)
    built = Built(folder / "in_turn.c", folder)

    def search(forbidden, jobs):
        words = built.command(forbidden, outputs=0)
        return json.loads(run(*words, env={"FASTPATH_JOBS": str(jobs)}).stdout)

    return search


@pytest.mark.parametrize("jobs", [1, 2, 9])
def test_each_order_of_seven_tickets_is_one_execution_on_any_number_of_cores(jobs, in_turn):
    result = in_turn(0, jobs)
    assert (verdict_of(result), result["executions"]) == ("complete", 5040)


@pytest.mark.parametrize("forbidden", [54321, 17263, 36142, 72415])
def test_the_finding_does_not_depend_on_the_number_of_cores(forbidden, in_turn):
    alone, *shared = (in_turn(forbidden, jobs) for jobs in (1, 2, 9))
    assert alone["finding"] == "assertion"
    assert [result["schedule"] for result in shared] == [alone["schedule"]] * 2
