"""Each lab's in_one_file.c: built alone by the line in its first comment, and run on real input."""

import os
import random
import re
import shutil
import signal
import tempfile
from functools import cache
from pathlib import Path

import pytest
from conftest import BUILD, SOURCE, run

FILES = {int(file.parent.name[:3]): file for file in sorted(SOURCE.glob("labs/*/in_one_file.c"))}
COPIERS = [number for number in FILES if number < 200]
RDMA = [number for number in FILES if number not in COPIERS]
TROUBLES = Path(__file__).with_name("troubles")
MANY_BLOCKS = (5 << 20) + 70001


def cc_line(number):
    first_comment = re.match(r"(//.*\n)+", FILES[number].read_text())[0]
    (line,) = re.findall(r"(?m)^// +(cc .*)", first_comment)
    return line


@pytest.fixture(scope="module")
def built():
    """Gives the program that a lab's cc line, with more flags, makes in a folder of its own."""
    with tempfile.TemporaryDirectory(dir=BUILD) as parent:

        @cache
        def build(number, *flags):
            folder = Path(tempfile.mkdtemp(dir=parent))
            shutil.copy(FILES[number], folder)
            done = run("sh", "-c", f'{cc_line(number)} "$@"', "sh", *flags, cwd=folder)
            assert (done.returncode, done.stderr) == (0, "")
            return folder / "in_one_file"

        yield build


def troubled_by(name, *libraries):
    source = TROUBLES / name
    wraps = [f"-Wl,--wrap={call}" for call in re.findall(r"__wrap_(\w+)", source.read_text())]
    return [source, *wraps, *libraries, "-U_FORTIFY_SOURCE", "-fno-sanitize-recover=all"]


@pytest.mark.parametrize("number", FILES)
def test_it_stands_alone_and_says_what_it_gives_away(number, built):
    text = FILES[number].read_text()
    assert f"gives away the answer to lab {number}" in text.partition("\n#")[0]
    assert re.findall(r"#include [^<].*", text) == []
    assert text.count("\n") <= 215
    built(number, "-Wall", "-Wextra", "-Werror")
    from_the_root = cc_line(number).replace("in_one_file.c", str(FILES[number].relative_to(SOURCE)))
    assert from_the_root in FILES[number].with_name("README.md").read_text()


@pytest.fixture(params=COPIERS)
def copy(request, built, home):
    """Runs a copier as it is or, given a trouble, under a sanitizer and troubles/storage.c."""

    def command(*arguments, trouble=None, sanitizers="address,undefined", through=()):
        flags = [*troubled_by("storage.c", "-laio", "-luring"), f"-fsanitize={sanitizers}"]
        program = built(request.param, *([] if trouble is None else flags))
        environment = os.environ | {"TROUBLE": trouble or ""}
        return run(*through, program, *(arguments or ["from", "to"]), cwd=home, env=environment)

    return command


def make_source(home, size=MANY_BLOCKS):
    data = random.Random(size).randbytes(size)
    (home / "from").write_bytes(data)
    return data


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("trouble", [None, "short interrupted nfs"])
@pytest.mark.parametrize("size", [0, 1, 4097, 128 << 10, MANY_BLOCKS])
def test_a_copy_is_equal(size, trouble, copy, home):
    data = make_source(home, size)
    (home / "from").chmod(0o600)
    done = copy(trouble=trouble)
    assert (done.returncode, done.stdout) == (0, f"Copied {size} bytes to to\n"), done.stderr
    assert set(done.stderr.split()) == ({"shortened"} if trouble and size > 4097 else set())
    assert names_in(home) == ["from", "to"]
    assert (home / "to").read_bytes() == data
    assert (home / "to").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("copy", [103], indirect=True)
@pytest.mark.parametrize(("trouble", "status"), [("interrupted", 0), ("bad-write", 1)])
def test_the_threads_do_not_race(trouble, status, copy, home):
    make_source(home)
    done = copy(trouble=trouble, sanitizers="thread", through=["setarch", "--addr-no-randomize"])
    assert (done.returncode, "ThreadSanitizer" in done.stderr) == (status, False), done.stderr


def assert_fails_cleanly(done, cause, home):
    assert (done.returncode, names_in(home)) == (1, ["from"]), done.stderr
    assert done.stderr == f"in_one_file: cannot copy from to to: {cause}\n"


@pytest.mark.parametrize("trouble", ["bad-read", "bad-write", "bad-sync"])
def test_a_failure_half_way_leaves_nothing(trouble, copy, home):
    make_source(home)
    assert_fails_cleanly(copy(trouble=trouble), "Bad file descriptor", home)


@pytest.mark.parametrize("copy", [104, 105], indirect=True)
def test_a_failed_submission_leaves_nothing(copy, home):
    make_source(home)
    assert_fails_cleanly(copy(trouble="bad-submit"), "Bad file descriptor", home)


def test_a_limit_on_the_size_leaves_nothing(copy, home):
    make_source(home)
    assert_fails_cleanly(copy(through=["prlimit", "--fsize=3000001"]), "File too large", home)


def test_a_copy_has_not_its_name_until_it_is_synced(copy, home):
    make_source(home, 1)
    assert copy(trouble="killed").returncode == -signal.SIGKILL
    assert re.fullmatch(r"from unfinished-copy-\S+", " ".join(names_in(home)))
    assert copy().returncode == 0


@pytest.mark.parametrize("trouble", ["overtaken", "overtaken nfs"])
def test_a_destination_that_appears_during_the_copy_is_kept(trouble, copy, home):
    make_source(home, 1)
    done = copy(trouble=trouble)
    assert (done.returncode, names_in(home)) == (1, ["from", "to"])
    assert "File exists" in done.stderr
    assert (home / "to").is_symlink()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("from taken", "taken exists already"),
        ("from dangling", "dangling exists already"),
        ("absent to", "No such file"),
        ("from absent/to", "No such file"),
        ("pipe to", "not a regular file"),
        ("/proc/version to", "not as long as its size said|O_DIRECT"),
        ("/sys/devices/system/cpu/online to", "not as long as its size said|O_DIRECT"),
        ("from", "usage"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(arguments, cause, copy, home):
    (home / "from").write_text("new")
    (home / "taken").write_text("old")
    (home / "dangling").symlink_to("nowhere")
    os.mkfifo(home / "pipe")
    done = copy(*arguments.split())
    assert done.returncode == (2 if cause == "usage" else 1)
    assert re.search(cause, done.stderr)
    assert names_in(home) == ["dangling", "from", "pipe", "taken"]
    assert (home / "taken").read_text() == "old"


# Each end leaves its output and its status in CASE/ROLE. Clients wait for a line of the server's.
MEETINGS = """
plain=$1 troubled=$2
end() { # PROGRAM TROUBLE ROLE [ADDRESS]
    TROUBLE=$2 timeout 100 "$1" "--$3" "${4:-192.0.2.1}" 2>&1
    echo "status $?"
    : >ended
}
meet() ( # CASE PROGRAM SERVERS_TROUBLE CLIENTS_TROUBLE
    mkdir "$1" && cd "$1"
    end "$2" "$3" listen | { read -r first; end "$2" "$4" connect >client; cat >server; }
)
meet plain "$plain" none none
meet interrupted "$troubled" none none
for fate in dies freezes; do
    meet "server-$fate" "$troubled" $fate outlives
    meet "client-$fate" "$troubled" outlives $fate
done
end "$plain" none connect >no-server
end "$troubled" hurries listen >no-client
end "$plain" none listen 127.0.0.1 >loopback
"""


@pytest.mark.parametrize("number", RDMA)
def test_two_ends_do_the_examples_job_and_each_notices_the_others_absence(number, built, lab, home):
    troubled = built(number, *troubled_by("rdma.c"), "-fsanitize=undefined")
    done = lab("vm", "--share", ".", "--", "sh", "-c", MEETINGS, "sh", built(number), troubled)
    assert done.returncode == 0, done.stderr

    lesson = FILES[number].with_name("README.md").read_text()
    shown = re.search(r"\$ \./lab vm -- \./example\n(.*?)```", lesson, re.S)[1].splitlines(True)
    for role in ("client", "server"):
        expected = "".join(line for line in shown if line.startswith(role)) + "status 0\n"
        for case in ("plain", "interrupted"):
            assert (home / case / role).read_text() == expected

    gone = "is the peer there|the peer has gone|a request failed"
    for case, cause in {
        "server-dies/client": gone,
        "client-dies/server": gone,
        "server-freezes/client": "did not come in time",
        "client-freezes/server": "did not come in time",
        "no-server": "REJECTED",
        "no-client": "CONNECT_REQUEST did not come in time",
        "loopback": "127.0.0.1 is not the address of an RDMA port",
    }.items():
        output = (home / case).read_text()
        assert re.search(cause, output), f"{case}: {output}"
        assert output.endswith("status 1\n"), f"{case}: {output}"
