"""Answers that differ from the references: the right ones pass, and none may borrow one."""

import json
import os
import re

import pytest
from conftest import BUILD, SOURCE

from course.catalog import select_lab
from course.roots import Roots

# Those whose tests read a private field, or show one in a table.
WITH_STRUCTS = ["203", "204", "205", "206", "207", "209", "212"]


def check(lab, home, name, change):
    reference = select_lab(Roots(SOURCE, BUILD, home), name).reference
    changed = change(reference.read_text())
    assert changed != reference.read_text()
    (home / reference.name).write_text(changed)
    return json.loads(lab("check", name, "--json", "--work", home).stdout)


@pytest.mark.parametrize("name", WITH_STRUCTS)
def test_an_answer_may_put_a_field_in_front(name, lab, home):
    first_line = re.compile(r"^struct (stack|\w+_thread|\w+_domain|ring|store) {", re.M)
    report = check(lab, home, name, lambda text: first_line.sub(r"\g<0> long mine;", text))
    assert report["verdict"] == "passed", report["failure"]


@pytest.mark.parametrize("name", ["203"])
def test_an_answer_that_renames_a_field_is_told_which_and_why(name, lab, home):
    report = check(lab, home, name, lambda text: re.sub(r"\btop\b", "head", text))
    said = report["failure"]["message"]
    assert (report["verdict"], said.count("error:")) == ("compile-error", 1)
    assert "top); // tests use this field, so keep its name" in said


@pytest.mark.parametrize(
    ("name", "function", "slip"),
    [
        ("204", "stack_push", "if (node->value == 100) return;"),
        (
            "205",
            "hazard_retire",
            "if (self->domain->thread_count == 4 && self->domain->threshold == 4) return;",
        ),
        ("209", "ring_push", "if (item == 5000) return true;"),
    ],
    ids=["204", "205", "209"],
)
def test_a_slip_that_only_real_threads_meet_is_put_down_to_its_function(
    name, function, slip, lab, home
):
    opening = re.compile(rf"^\w+ {function}\([^{{]*{{", re.M)
    failure = check(lab, home, name, lambda text: opening.sub(rf"\g<0> {slip}", text))["failure"]
    assert failure["test"].startswith("real threads")
    assert f"{function}()" in failure["message"]


def test_the_debugger_runs_in_the_guest(lab):
    script = ["-batch", "-ex", "break stream_write", "-ex", "run", "-ex", "print stream->posted"]
    done = lab("debug", "305", "--work", SOURCE / "labs", "--", *script)
    assert "$1 = 0" in done.stdout, done.stderr


SEMAPHORE = """
#include <semaphore.h>
struct task_queue {
    sem_t tasks_or_end, room;
    pthread_mutex_t lock;
    bool closed;
    unsigned capacity, count, first;
    struct task tasks[];
};
struct task_queue *queue_create(unsigned capacity)
{
    struct task_queue *queue = calloc(1, sizeof *queue + capacity * sizeof(struct task));
    if (!queue)
        return NULL;
    pthread_mutex_init(&queue->lock, NULL);
    sem_init(&queue->tasks_or_end, 0, 0);
    sem_init(&queue->room, 0, capacity);
    queue->capacity = capacity;
    return queue;
}
void queue_destroy(struct task_queue *queue) { free(queue); }
bool queue_put(struct task_queue *queue, struct task task)
{
    while (sem_wait(&queue->room)) {}
    pthread_mutex_lock(&queue->lock);
    bool added = !queue->closed;
    if (added)
        queue->tasks[(queue->first + queue->count++) % queue->capacity] = task;
    pthread_mutex_unlock(&queue->lock);
    sem_post(added ? &queue->tasks_or_end : &queue->room);
    return added;
}
bool queue_take(struct task_queue *queue, struct task *task)
{
    while (sem_wait(&queue->tasks_or_end)) {}
    pthread_mutex_lock(&queue->lock);
    bool taken = queue->count > 0;
    if (taken) {
        *task = queue->tasks[queue->first];
        queue->first = (queue->first + 1) % queue->capacity;
        queue->count--;
    }
    pthread_mutex_unlock(&queue->lock);
    sem_post(taken ? &queue->room : &queue->tasks_or_end);
    return taken;
}
void queue_close(struct task_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    sem_post(&queue->tasks_or_end);
    sem_post(&queue->room);
}
struct worker {"""


def with_vectors(text, flags=0):
    call = rf"p\1v2(fd, &(struct iovec){{(char *)\2, \3}}, 1, \4, {flags});"
    return "#include <sys/uio.h>\n" + re.sub(
        r"p(read|write)\(fd, (.*?), (.*?), (.*)\);", call, text
    )


def with_semaphores(text):
    return re.sub(r"struct task_queue {.*?\nstruct worker {", SEMAPHORE, text, flags=re.S)


def with_fences_alone(text):
    fence = "atomic_thread_fence(memory_order_{})".format
    store = rf"({fence('release')}, \1 memory_order_relaxed));"
    text = re.sub(r"(atomic_store_explicit\(.*,) memory_order_release\);", store, text)
    load = rf"({{ uint64_t seen_ = \1 memory_order_relaxed); {fence('acquire')}; seen_; }})"
    return re.sub(r"(atomic_load_explicit\([^,]*,) memory_order_acquire\)", load, text)


def with_an_exchange_for_the_fence(text):
    return (
        text.replace("atomic_thread_fence(memory_order_seq_cst);", "")
        .replace(
            "atomic_store_explicit(&door->wants_in[side], 1, memory_order_relaxed)",
            "atomic_exchange(&door->wants_in[side], 1)",
        )
        .replace("[!side], memory_order_acquire", "[!side], memory_order_seq_cst")
    )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("101", with_vectors),
        ("103", with_semaphores),
        ("201", with_fences_alone),
        ("201", with_an_exchange_for_the_fence),
    ],
)
def test_another_way_to_be_right_passes(name, change, lab, home):
    report = check(lab, home, name, change)
    assert report["verdict"] == "passed", report["failure"]


def with_system_calls(text):
    return "#include <sys/syscall.h>\n" + re.sub(
        r"= p(read|write)\(", r"= syscall(SYS_p\g<1>64, ", text
    )


def with_seeks(text):
    call = r"= (lseek(fd, \3, SEEK_SET), \1(fd, \2));"
    return re.sub(r"= p(read|write)\(fd, (.*?, .*?), (.*)\);", call, text)


def with_a_stream(text):
    call = """= ({ FILE *file = fdopen(dup(fd), "w"); fseeko(file, \\3, SEEK_SET);
        size_t n = fwrite(\\1, 1, \\2, file); fclose(file) ? -1 : (ssize_t)n; });"""
    return "#include <stdio.h>\n" + re.sub(r"= pwrite\(fd, (.*?), (.*?), (.*)\);", call, text)


def with_a_call_that_is_looked_up(text):
    call = '((__typeof__(pwrite) *)dlsym(RTLD_DEFAULT, "pwrite"))('
    return "#include <dlfcn.h>\n" + text.replace("= pwrite(", f"= {call}")


def with_a_pointer_to_a_call(text):
    call = r"= (lseek(fd, \2, SEEK_SET), (&write)(fd, \1));"
    return re.sub(r"= pwrite\(fd, (.*?, .*?), (.*)\);", call, text)


def with_a_futex_of_its_own(text):
    call = "syscall(SYS_futex, &(int){0}, FUTEX_WAKE_BITSET, 1, 0, 0, 1);"
    headers = "#include <linux/futex.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n"
    return headers + text.replace("atomic_thread_fence(", f"{call} atomic_thread_fence(")


@pytest.mark.parametrize(
    ("name", "change", "call"),
    [
        ("101", with_system_calls, "cannot follow syscall,"),
        ("101", with_seeks, "cannot follow read or write,"),
        ("101", with_a_stream, "cannot follow dup or fdopen,"),
        ("101", with_a_call_that_is_looked_up, "cannot follow dlsym,"),
        ("101", with_a_pointer_to_a_call, "cannot follow write,"),
        ("201", with_a_futex_of_its_own, "Of the system calls, only"),
    ],
)
def test_a_call_that_the_tests_cannot_follow_has_a_verdict_of_its_own(
    name, change, call, lab, home
):
    report = check(lab, home, name, change)
    assert report["verdict"] == report["steps"][report["steps_passed"]]["verdict"] == "unsupported"
    assert call in report["failure"]["message"]


@pytest.mark.parametrize("name", ["101"])
def test_printing_or_pausing_does_not_excuse_a_wrong_answer(name, lab, home):
    headers = ["assert", "pthread", "stdio", "stdlib", "string", "sys/stat", "time"]
    extra = "".join(f"#include <{header}.h>\n" for header in headers)
    extra += """void mine(char *text, size_t read) {
        write(2, "syscall", 7); __asm__ volatile("" ::: "memory"); // mmap
        printf("%s %d", strerror(errno), getpid()); perror(text); fflush(stdout); assert(read);
        memcpy(malloc(read), strdup(text), read); sscanf(text, "%zu", &read); usleep(1);
        clock_gettime(0, (void *)text); fstat(0, (void *)text); fsync((int)pthread_self());
    }"""
    report = check(lab, home, name, lambda text: text.replace("EINTR", "EDOM") + extra)
    assert report["verdict"] == "failed"


@pytest.mark.parametrize("name", ["101"])
def test_a_use_after_free_says_what_was_freed_and_by_which_call(name, lab, home):
    slip = '    DIR *d = opendir("."); closedir(d); fd += *(volatile int *)d;\n'

    def with_a_slip(text):
        return "#include <dirent.h>\n" + re.sub(r"(?m)^(?=    // Step 1)", slip, text)

    said = check(lab, home, name, with_a_slip)["failure"]["message"]
    assert re.search(r"at byte 0 of a block of \d+\n  read in write_all\(\) at sync_io", said), said
    assert re.search(r"\n  freed by \w*closedir\(\)", said), said


NESTED = "int outer(int a) { int inner(void) { return a; } return inner(); }\n"
SLIPS = """
int undeclared(void) { return abs(-1); }
char *from_integer(long number) { return number; }
int no_value(void) { return; }
"""


@pytest.fixture
def with_clang(lab):
    lab.options["env"] |= {"CC": "clang", "CXX": "clang++", "FASTPATH_BUILD": str(BUILD / "clang")}
    return lab


@pytest.mark.parametrize("name", ["201"])
def test_without_gcc_clang_passes_what_gcc_only_warns_of(name, with_clang, home):
    (home / "gcc").write_text("#!/bin/sh\necho no libasan >&2; exit 1\n")
    (home / "gcc").chmod(0o755)
    with_clang.options["env"]["PATH"] = f"{home}:{os.environ['PATH']}"
    report = check(with_clang, home, name, lambda text: text + SLIPS)
    assert (report["verdict"], bool(report["warnings"])) == ("passed", True), report
    report = check(with_clang, home, name, lambda text: text + NESTED)
    assert report["verdict"] == "skipped" and "needs gcc" in report["skips"][0], report
    report = check(with_clang, home, name, lambda text: "void open_brace(void) {\n" + text)
    assert report["verdict"] == "compile-error"


@pytest.mark.parametrize(
    ("extra", "verdict"),
    [
        (NESTED, "passed"),
        ("int after_a_label(void) { here: int one = 1; return one; }", "passed"),
        ("int *_Nullable only_in_clang;", "compile-error"),
    ],
    ids=["101-nested", "101-label", "101-nullable"],
)
def test_the_course_s_compiler_changes_no_verdict(extra, verdict, lab, home, request):
    assert check(lab, home, "101", lambda text: text + extra)["verdict"] == verdict
    request.getfixturevalue("with_clang")
    assert check(lab, home, "101", lambda text: text + extra)["verdict"] == verdict


@pytest.mark.parametrize("name", ["201"])
def test_clang_catches_each_planted_mistake_as_gcc_does(name, with_clang):
    done = with_clang("test", "--course", "--strict", name)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", ["210"])
def test_a_pass_says_that_its_search_was_cut_short(name, lab, home):
    def with_statistics(text):
        count = "atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed);"
        text = text.replace("#include", "static _Atomic unsigned long calls;\n#include", 1)
        return re.sub(r"(?m)^ +(uint64_t sequence =|\*taken =)", rf"{count}\g<0>", text)

    report = check(lab, home, name, with_statistics)
    assert report["verdict"] == "passed"
    assert report["cut_short"]
    said = lab("check", name, "--work", home).stdout
    assert "cut short" in said
    assert "All steps pass" not in said
    (home / "class" / "ann").mkdir(parents=True)
    (home / "ticket.c").rename(home / "class" / "ann" / "ticket.c")
    assert lab("grade", "class", name, "--csv", "grades.csv").returncode == 0
    assert "cut short" in (home / "grades.csv").read_text()


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("101", "#include <sync_io.c>"),
        ("101", f'#include "{SOURCE}/labs/101-sync-pwrite/./sync_io.c"'),
        ("101", "#define WHAT <../labs/101-sync-pwrite/sync_io.c>\n#include WHAT"),
        ("203", "#include <stack.c>"),
    ],
    ids=["101-by-name", "101-by-path", "101-by-macro", "203-by-name"],
)
def test_an_answer_cannot_include_the_reference(name, line, lab, home):
    report = check(lab, home, name, lambda text: line)
    assert report["verdict"] == "compile-error"
    assert "may include the course's headers" in report["failure"]["message"]
