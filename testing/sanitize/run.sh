#!/usr/bin/env bash
# `./dev sanitize [address|thread]...`, which has set up the usual build by now.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
cd "$here/../.."

# These drive the CPU path, the fake device, the planners and the host's side of the GPU path.
address_tests=(cuda/tests lib/tests/test_failures.py python/tests/test_failing_arrays.py
    python/tests/test_estimate_delay.py
    python/tests/test_host_arrays.py::test_{every_type_dense_or_not,copies_of_many_times_the_rings_length}
    --ignore=cuda/tests/test_{compatibility,installed,gpu_troubles}.py
    # GCC 12's ASan leaves its allocator locked in a child that is forked while another thread
    # allocates, and the child waits for ever. The usual tests run these without it.
    --ignore=cuda/tests/test_fork.py
    # These would spend minutes inside NVRTC, which ASan slows and cannot see into. Our side of
    # each plan's compilation runs in test_the_programs_compiled_here_hold_every_kernel.
    --deselect=cuda/tests/test_kernels.py::test_{every_plan,hoppers_own_plans,the_other_kernels}_compile)

build() { # folder, source, target, flags, options...
    local flags="-O1 -g1 -fno-omit-frame-pointer $4"
    mkdir -p "$1"
    {
        cmake -B "$1" -S "$2" -G Ninja -Wno-dev -DCMAKE_BUILD_TYPE=None \
            -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" "${@:5}" &&
            cmake --build "$1" --target "$3" --parallel "$(nproc)"
    } >"$1/log" 2>&1 || { cat "$1/log"; return 1; }
}

must_find() { # words, command...
    local said
    if said=$("${@:2}" 2>&1) || [[ $said != *"$1"* ]]; then
        echo "$said"
        echo "sanitize: the planted fault was not reported as '$1'"
        return 1
    fi
    echo "Found the planted fault: $1"
}

# What a dying process prints is lost in pytest's capture, so the reports go to files.
reports=$PWD/build/address/reports
with_reports() { # command...
    rm -rf "$reports"
    mkdir "$reports"
    "$@" || { find "$reports" -type f -exec tail -n 200 {} +; return 1; }
}

# GCC's sanitizers before 14 do not start where addresses are as random as newer kernels make them.
fixed_addresses=(setarch -R)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()

# Only the core is built anew. The usual bindings and blocks load it in place of their own.
address() {
    build build/address cuda gpudsp \
        "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all" \
        -DGPUDSP_PACKAGE_FOLDERS=python # as in the usual build
    # Most of its time would go to fresh pages for NumPy's arrays, and to Python's deep stacks.
    local thrift=quarantine_size_mb=32:clear_shadow_mmap_threshold=1000000000:malloc_context_size=10
    # GCC 12 takes thread-local memory that starts 16 bytes into a page for an older glibc's,
    # and the search for leaks then crashes.
    local options=intercept_tls_get_addr=0:allocator_may_return_null=1:leak_check_at_exit=0:protect_shadow_gap=0
    local log="log_path='$reports/process'"
    # ASan must come first, and must find C++'s exceptions there to catch.
    local python=(with_reports "${fixed_addresses[@]}" env PYTHONMALLOC=malloc OPENBLAS_NUM_THREADS=1
        LD_PRELOAD="$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so)"
        LD_LIBRARY_PATH="$PWD/build/address:$LD_LIBRARY_PATH"
        PYTHONPATH="$here:$PWD/testing:$PYTHONPATH" SANITIZER_REPORTS="$reports"
        UBSAN_OPTIONS="print_stacktrace=1:$log" ASAN_OPTIONS="$options:$thrift:$log" python3)
    must_find heap-buffer-overflow "${python[@]}" "$here/memory_checks.py" overflow
    must_find "runtime error: " "${python[@]}" "$here/memory_checks.py" undefined
    must_find "leak of" "${python[@]}" "$here/memory_checks.py" leak
    "${python[@]}" -m pytest -q -p memory_checks -m "not gpu" -n auto --maxprocesses 12 \
        "${address_tests[@]}"
}

thread() {
    build build/thread . threads -fsanitize=thread -DGPUDSP_THREAD_TEST=ON -DENABLE_PYTHON=OFF
    local threads=("${fixed_addresses[@]}" env -u LD_LIBRARY_PATH
        TSAN_OPTIONS="suppressions='$here/threads.supp'"
        timeout 600 build/thread/testing/sanitize/threads)
    must_find "data race" "${threads[@]}" race
    "${threads[@]}"
}

(($#)) || set -- address thread
for sanitizer; do
    case $sanitizer in
    address | thread) "$sanitizer" ;;
    *) echo "sanitize: there is no '$sanitizer'; use address or thread" && exit 2 ;;
    esac
done
echo "The sanitizers found nothing."
