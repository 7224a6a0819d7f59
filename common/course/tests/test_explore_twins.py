"""Threads with the same function and argument are tried in one order, if nothing can tell."""

import json
import os
import random
from collections import Counter

import pytest
from conftest import run
from test_explore_loops import Built, verdict_of
from test_explore_reductions import PHRASES, PRELUDE, RANDOM_PROGRAMS, in_c

MORE_PHRASES = [
    "if (add(next, 1, relaxed) == 1) note(plain)",
    "if (add(next, 1, relaxed) == 0) plain = 1",
    "if (add(next, 1, relaxed) == 0) note(pthread_self() % 2)",
    "if (add(next, 1, relaxed) == 0) note(rand() % 7)",
    "if (add(next, 1, relaxed) == 0) return &plain",
    "if (add(next, 1, relaxed) == 0) while (!load(X, L)) {}",
    "pthread_mutex_lock(&m); if (!plain++) pthread_cond_wait(&c, &m); else pthread_cond_signal(&c);"
    " pthread_mutex_unlock(&m)",
    "if (pthread_mutex_trylock(&m)) note(1); else pthread_mutex_unlock(&m)",
    "pthread_barrier_wait(&barrier)",
]
BETWEEN = [""] * 9 + ["plain = 1", "note(plain)", "store(X, V, S)", "note(load(X, L))"]
AROUND = ["", "store(x, 2, S); store(y, 2, S)", "store(x, 2, S); store(y, 2, S); note(load(X, L))"]
PROGRAM = """
void *twin_{number}(void *unused)
{{
    int r = 0;
    long noted = 0;
    {body}
    store(seen[noted % 61], 1, relaxed);
    return NULL;
}}
long parent_{number}(void)
{{
    long noted = 1;
    pthread_t threads[3];
    for (int i = 0; i < {count}; i++) {{
        if (i == 1) {between_creates}
        pthread_create(&threads[i], NULL, twin_{number}, NULL);
    }}
    {meanwhile}
    for (int i = {first_joined}; i < {count}; i++) {{
        void *result;
        pthread_join(threads[i], &result);
        note(result != NULL);
        if (i == 0) {between_joins}
    }}
    return noted;
}}
"""
MAIN = """
int main(int count, char **words)
{
    pthread_barrier_init(&barrier, NULL, 2);
    long noted = parents[atoi(words[1])](), all = 0;
    for (int i = 0; i < 61 && noted >= 100; i++)
        all |= (long)load(seen[i], relaxed) << i;
    printf("%ld %lx %d %d %d", noted, all, x, y, data);
}
"""


def random_twins(dice, number):
    count, length = dice.choice([(2, 1), (2, 2), (2, 2), (3, 1)])
    phrases = [dice.choice(dice.choice([PHRASES, PHRASES, MORE_PHRASES])) for _ in range(length)]
    return PROGRAM.format(
        number=number,
        count=count,
        body=" ".join(in_c(phrase, dice) for phrase in phrases),
        between_creates=in_c(dice.choice(BETWEEN), dice),
        meanwhile=in_c(dice.choice(AROUND), dice),
        first_joined=int(count == 2 and dice.random() < 0.1),
        between_joins=in_c(dice.choice(BETWEEN), dice),
    )


def test_random_twins_have_the_outcomes_of_all_their_orders(tmp_path):
    dice = random.Random(int(os.environ.get("SEED", "1")))
    programs = [random_twins(dice, number) for number in range(2 * RANDOM_PROGRAMS)]
    parents = ", ".join(f"parent_{number}" for number in range(len(programs)))
    shared = "atomic_int seen[61]; pthread_cond_t c = PTHREAD_COND_INITIALIZER;"
    table = f"long (*const parents[])(void) = {{{parents}}};"
    (tmp_path / "all.c").write_text("\n".join([PRELUDE, shared, *programs, table, MAIN]))
    built, seen = Built(tmp_path / "all.c", tmp_path), Counter()
    for number, program in enumerate(programs):
        reduced, plain = (
            json.loads(run(*built.command(number), env={"FASTPATH_WITHOUT": without}).stdout)
            for without in ("", "twins")
        )
        assert not (reduced["refused"] or reduced["limit"]), program
        assert bool(reduced["finding"]) == bool(plain["finding"]), program
        if verdict_of(plain) == "complete":
            assert verdict_of(reduced) == "complete", program
            assert set(reduced["outputs"]) == set(plain["outputs"]), program
            seen["reduced"] += reduced["executions"] < plain["executions"]
        seen[verdict_of(reduced)] += 1
    print(seen)
    assert seen["reduced"] > len(programs) / 8, seen
    assert seen["race"], seen
    assert seen["deadlock"], seen


# The first to take a ticket does one thing and the other another. Each fails only if the younger
# twin is the first.
TOLD_APART = {
    "a write between the creations": ("if (!first) note(plain);", "plain = 1;", ""),
    "a read between the joins": ("if (first) plain = 1;", "", "note(plain);"),
    "a load between the joins": ("if (first) x = 1;", "", "assert(x);"),
    "the result": ("if (first) return &plain;", "", "assert(result);"),
    "its handle": ("assert(!first || pthread_self() == threads[0]);", "", ""),
    "a local's address": (
        "char own; blocks[first] = &own;",
        "",
        "",
        "assert(blocks[1] < blocks[0]);",
    ),
    "a hash of one": ("assert(!first || (long)&noted >> 32 & 1);", "", ""),
    "errno's address": (
        "blocks[first] = (char *)&errno;",
        "",
        "",
        "assert(blocks[1] < blocks[0]);",
    ),
    "a block": ("blocks[first] = malloc(1);", "", "", "assert(blocks[1] < blocks[0]);"),
}


@pytest.mark.parametrize("case", TOLD_APART)
def test_twins_that_the_program_tells_apart_are_tried_in_both_orders(case, tmp_path):
    body, between_creates, between_joins, *at_the_end = TOLD_APART[case]
    source = f"""{PRELUDE}
        #include <assert.h>
        #include <errno.h>
        pthread_t threads[2];
        char *blocks[2];
        void *twin(void *unused)
        {{
            int noted = 0, first = add(next, 1, relaxed) == 0;
            {body}
            return NULL;
        }}
        int main(void)
        {{
            int noted = 0;
            void *result;
            pthread_create(&threads[0], NULL, twin, NULL);
            {between_creates}
            pthread_create(&threads[1], NULL, twin, NULL);
            pthread_join(threads[0], &result);
            {between_joins}
            pthread_join(threads[1], NULL);
            {"".join(at_the_end)}
        }}"""
    (tmp_path / "twins.c").write_text(source)
    assert Built(tmp_path / "twins.c", tmp_path).search(0)["finding"] in ("race", "assertion")


def test_twelve_twins_at_a_mutex_are_one_execution(tmp_path):
    source = f"""{PRELUDE}
        void *twin(void *unused)
        {{
            pthread_mutex_lock(&m), plain++, pthread_mutex_unlock(&m);
            return NULL;
        }}
        pthread_t threads[12];
        int main(void)
        {{
            for (int i = 0; i < 12; i++)
                pthread_create(&threads[i], NULL, twin, NULL);
            for (int i = 12; i-- > 0;)
                pthread_join(threads[i], NULL);
            return plain != 12;
        }}"""
    (tmp_path / "twins.c").write_text(source)
    result = Built(tmp_path / "twins.c", tmp_path).search(0)
    assert (verdict_of(result), result["executions"]) == ("complete", 1)
