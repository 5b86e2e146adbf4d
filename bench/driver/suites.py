"""What is measured, under which contenders, and against which of them."""

import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from contenders import GLIBC, Contender
from measure import Case

PROGRAMS = Path(__file__).resolve().parent.parent / "programs"
QUIET_SECONDS = 5
HOW_TO_INSTALL_TENSORS = """To run all of the suite, install its programs and name their Python:

    micromamba create -y -p ~/tensors -c conda-forge pytorch-cpu torchvision py-opencv
    ./quickstart bench tensors --python ~/tensors/bin/python
"""


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    cases: list[Case]
    contenders: list[Contender]
    # Times are divided by this contender's or, if it is "best", by the fastest peer's on each case.
    # Memory is always divided by glibc's.
    baseline: str = "best"
    shows_time: bool = True
    shows_memory: bool = False
    is_drawn: bool = False
    # Shown if a case is left out.
    how_to_install: str = ""


def python(script: str, *arguments: str) -> tuple[str, ...]:
    return (sys.executable, str(PROGRAMS / script), *arguments)


def real_programs(build: Path) -> list[Case]:
    def job(name: str, *command: str | Path, module: str = "", setup: str = "") -> Case:
        words = tuple(map(str, command))
        return Case(name, words, prints_own_time=False, module=module, setup=setup)

    transcode = (
        "ffmpeg -nostdin -v error -f lavfi -i testsrc2=size=1280x720:duration=4 -f lavfi"
        " -i sine=duration=4 -vf scale=960:540 -c:v libx264 -preset veryfast -c:a aac -f null -"
    )
    return [
        job("python", *python("job.py", "objects")),
        job("perl", "perl", PROGRAMS / "job.pl"),
        job("ruby", "ruby", PROGRAMS / "job.rb"),
        job("lua", shutil.which("lua5.4") or "lua", PROGRAMS / "job.lua"),
        job("jq", "jq", "-n", "-f", PROGRAMS / "job.jq"),
        job("numpy", *python("job.py", "arrays"), module="numpy"),
        job("sqlite3", "sqlite3", ":memory:", f".read '{PROGRAMS / 'job.sql'}'"),
        job("g++", "g++", "-O2", "-S", "-o-", PROGRAMS / "job.cpp"),
        job(
            "vips",
            *"vips thumbnail photo.jpg small.jpg 2400 --linear".split(),
            setup="vips sines grey.v 6000 4000 --uchar --hfreq 40 --vfreq 30"
            " && vips falsecolour grey.v photo.jpg",
        ),
        job(
            "magick",
            *"mogrify -resize 50% -unsharp 0x1 -format jpeg photo.jpg".split(),
            setup="convert -seed 1 -size 400x300 plasma: -resize 3200x2400 photo.jpg",
        ),
        job("ffmpeg", *transcode.split()),
        job("index", build / "bench/programs/index"),
    ]


def tensor_programs(interpreter: str) -> list[Case]:
    def job(name: str, module: str, script: str, *arguments: str) -> Case:
        return Case(name, (interpreter, str(PROGRAMS / script), *arguments), module=module)

    models = ["infer", "infer-shapes", "train", "train-transformer"]
    # The turns of a NumPy loop that take about 0.3 s, by the size of an array in KiB.
    turns = {8: 120_000, 64: 24_000, 512: 3000, 4096: 240, 16_384: 40, 65_536: 6}
    return [
        *(job(name, "torchvision", "models.py", name) for name in models),
        job("opencv", "cv2", "frames.py"),
        *(
            job(
                f"numpy-{expression}-" + (f"{kib}K" if kib < 1024 else f"{kib >> 10}M"),
                "numpy",
                *f"temporaries.py {expression} {kib << 10} {count // cost}".split(),
            )
            for expression, cost in (("one", 1), ("many", 3))
            for kib, count in turns.items()
        ),
    ]


def sweep_shapes() -> list[str]:
    """Every size with few and with many blocks, then big alignments, then many threads."""
    sizes = [16, 200, 3000, 16_000, 100_000, 300_000, 1 << 20, 5 << 20, 40 << 20, 300 << 20]
    shapes = []
    for size in sizes:
        most = min(3_000_000, (600 << 20) // size)
        shapes += [(size, 0, live, 1) for live in sorted({1, min(100, most), most})]
    for size in (200, 16_000, 1 << 20):
        shapes += [(size, align, 500, 1) for align in (64, 4096, 1 << 17, 1 << 21)]
    for size, live in ((200, 200_000), (16_000, 20_000), (90_000, 3000), (300_000, 2000)):
        shapes += [(size, 0, live, threads) for threads in (2, 16, 256, 2000)]
    return ["sweep-" + "-".join(map(str, shape)) for shape in shapes]


def all_suites(
    build: Path, ours: list[Contender], peers: list[Contender], tensor_python: str
) -> list[Suite]:
    workload = str(build / "bench" / "workload")
    launcher = str(build / "aligned-run")

    def cases(names: str) -> list[Case]:
        return [Case(name, (workload, name)) for name in names.split()]

    def named(*names: str) -> list[Contender]:
        return [peer for peer in (GLIBC, *peers) if peer.name.startswith(names)]

    def through_launcher(option: str) -> Contender:
        return Contender(option, launcher=(launcher, option), ours=True)

    everyone = [*ours, GLIBC, *peers]
    under_64 = [contender.with_variables(ALIGNED_MIN_ALIGN="64") for contender in ours]
    launched = replace(GLIBC, name="aligned-run", launcher=(launcher,), ours=True)
    tunable = Contender("glibc tunable", variables={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"})
    on_libc = [ours[0], GLIBC, *peers]
    counting = replace(ours[0].with_variables(ALIGNED_REPORT="/dev/null"), name="counting")

    def under_rule(rule: str) -> Contender:
        return replace(ours[0].with_variables(ALIGNED_MIN_ALIGN=rule), name=f"-a {rule}")

    service = Case("service", python("service.py"), tail=(str(QUIET_SECONDS),))
    plain_patterns = "churn-plain trees small-realloc small-calloc mid-buffers"
    return [
        Suite(
            "programs",
            "Whole programs, with no option",
            [*real_programs(build), service],
            on_libc,
            shows_memory=True,
            is_drawn=True,
        ),
        Suite(
            "tensors",
            "PyTorch, OpenCV and NumPy, with no option",
            tensor_programs(tensor_python),
            on_libc,
            shows_memory=True,
            is_drawn=True,
            how_to_install=HOW_TO_INSTALL_TENSORS,
        ),
        Suite(
            "plain",
            "Plain malloc, with no option",
            cases(f"{plain_patterns} producer-consumer thread-turnover false-sharing"),
            on_libc,
            shows_memory=True,
            is_drawn=True,
        ),
        Suite(
            "sweep",
            "Sizes, alignments, live blocks and threads",
            cases(" ".join(sweep_shapes())),
            [ours[0], GLIBC],
            baseline="glibc",
            shows_memory=True,
            is_drawn=True,
        ),
        Suite(
            "counting",
            "Counting, as for the report",
            cases("churn-plain churn-64 trees"),
            [counting, replace(ours[0], ours=False)],
        ),
        Suite(
            "by-library",
            "A rule for the calling library, and for another",
            cases("churn-plain trees small-realloc small-calloc mid-buffers pair"),
            [under_rule("32:workload"), under_rule("32:libother"), replace(ours[0], ours=False)],
        ),
        Suite(
            "aligned",
            "Aligned workloads",
            cases("pair churn-32 churn-64 every-core mixed io-buffers batch cross-thread tensors"),
            everyone,
            shows_memory=True,
            is_drawn=True,
        ),
        Suite(
            "memory",
            "Memory workloads",
            cases("million-small pinned-buffers two-16-mib"),
            everyone,
            shows_time=False,
            shows_memory=True,
        ),
        Suite(
            "passed-on",
            "Plain calls that go to jemalloc",
            cases("churn-plain trees small-realloc"),
            [*ours[1:], Contender("jemalloc", ours[-1].preload[1:])],
        ),
        Suite(
            "realloc",
            "Growing one block under -a 64",
            cases("grow-in-steps grow-by-doubling"),
            under_64 + named("glibc", "jemalloc"),
            baseline="glibc",
        ),
        Suite(
            "columns",
            "Walking columns under -a 64",
            cases("columns-65537 columns-16384"),
            under_64 + named("glibc", "jemalloc"),
            baseline="jemalloc",
        ),
        Suite(
            "programs-64",
            "Real programs under -a 64",
            real_programs(build),
            [*under_64, GLIBC],
            shows_memory=True,
        ),
        Suite(
            "modes",
            "Real programs under --exact, --diagnose and --suggest",
            real_programs(build),
            [*map(through_launcher, ["--exact", "--diagnose", "--suggest"]), GLIBC],
            shows_memory=True,
        ),
        Suite(
            "profiling",
            "Real programs while a heap profiler samples every 512 KiB",
            real_programs(build),
            [
                replace(ours[0].with_variables(ALIGNED_PROFILE="1"), name="--profile"),
                replace(ours[0], ours=False),
                *(
                    replace(each.with_variables(MALLOC_CONF="prof:true"), name="jemalloc prof")
                    for each in named("jemalloc")
                ),
                *named("jemalloc"),
            ],
            baseline=ours[0].name,
            shows_memory=True,
        ),
        Suite(
            "huge-pages",
            "Huge pages",
            cases("fill random-update tensors"),
            [*(each.with_variables(ALIGNED_HUGE_PAGES="1") for each in ours), GLIBC, tunable],
            baseline=tunable.name,
            shows_memory=True,
        ),
        Suite(
            "start-up",
            "Start-up",
            [Case("empty program", (workload, "--nothing"), starts=300)],
            [*ours, launched, GLIBC],
        ),
    ]
