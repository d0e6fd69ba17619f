#!/usr/bin/env bash
# Installs a copy of this tree with the commands of docs/install.md, uses it, and uninstalls it.
# It changes the system, so `./dev check-install` runs it in sandbox.sh.
set -euo pipefail
: "${CHANGES:?run this with ./dev check-install}"

here=$(cd "$(dirname "$0")" && pwd)
page=$here/../../docs/install.md
system_path=/usr/local/bin:/usr/bin:/bin
export HOME=$PWD
source=$HOME/source
log=$HOME/log

fail() {
    echo "$*" >&2
    exit 1
}

sudo() { "$@"; }

# Prints the Nth shell block under a heading of the page.
block() {
    awk -v heading="$1" -v n="$2" '
        /^```/ { inside = $0 == "```sh" && here && ++seen == n; next }
        /^#+ / { sub(/^#+ /, ""); here = $0 == heading }
        inside' "$page" | grep . || fail "docs/install.md has no block $2 under '$1'"
    echo "$1 $2" >>"$HOME/blocks-run"
}

follow() {
    local commands
    commands=$(block "$@")
    echo "$commands"
    eval "$commands"
}

# Runs a command as in a new login: in an empty folder, with PATH and HOME alone set.
afresh() {
    local path=$1 home
    shift
    home=$(mktemp -d -p "$HOME")
    env -i -C "$home" HOME="$home" PATH="$path" "$@"
}

# Uses the installation in a prefix, with the source and its builds out of reach.
use() {
    local prefix=$1 path=${2:-$system_path} commands
    commands=$(block "Check it" 1)
    mv "$source" "$source.away"
    afresh "$path" bash -ec "$commands"
    afresh "$path" python3 "$here/job.py" "$prefix"
    [[ $prefix != /usr* ]] || afresh "$path" bash -ec "
        cc $prefix/share/gnuradio/examples/gpudsp/c/channelize.c \$(pkg-config --cflags --libs gpudsp) -lm
        ./a.out"
    mv "$source.away" "$source"
}

# Uses an environment without GNU Radio. arrays_job.py says what the arguments are.
use_arrays() {
    local path=$VIRTUAL_ENV/bin:$system_path commands
    commands=$(block "Without GNU Radio" 2)
    mv "$source" "$source.away"
    afresh "$path" bash -ec "$commands"
    afresh "$path" python3 "$here/arrays_job.py" "$@"
    mv "$source.away" "$source"
}

# Runs a command on a machine that has no CUDA Toolkit.
without_toolkit() {
    local hidden=() folder
    for folder in /usr/local/cuda* /opt/cuda; do
        [[ -L $folder || ! -d $folder ]] || hidden+=("$folder")
    done
    for folder in "${hidden[@]}"; do mount -t tmpfs tmpfs "$folder"; done
    "$@"
    for folder in "${hidden[@]}"; do umount "$folder"; done
}

expect_gone() {
    local left
    left=$(cd "$1" && find . -path '*gpudsp*' ! -type c) # an overlay marks a deletion with a device
    [[ -z $left ]] || fail "Uninstalling left this in $1: $left"
}

expect_words() {
    [[ $(tr -s ' \r\n' ' ' <<<"$2") == *"$1"* ]] || fail "'$1' is not in: $2"
}

expect_refusal() {
    local words=$1 said
    shift
    ! said=$("$@" 2>&1) || fail "This should have failed: $*"
    expect_words "$words" "$said"
}

# The package managers must bring these back by themselves.
remove_python_packages() {
    apt-get remove python3-erfa python3-h5py python3-matplotlib python3-tqdm
}

prepare() {
    echo 'APT::Get::Assume-Yes "true"; APT::Install-Recommends "false";' >/etc/apt/apt.conf.d/99check
    export DEBIAN_FRONTEND=noninteractive
    follow Requirements 1
    apt-get install ccache git python3-venv
    expect_refusal "cannot import name 'gpudsp'" afresh $system_path python3 -c "from gnuradio import gpudsp"

    mkdir "$source"
    (cd "$here/../.." && find . \( -path './build*' -o -path './.[a-z]*' -o -name __pycache__ \) -prune \
        -o ! -type d -print0 | tar -c --null -T -) | tar -x -C "$source" --no-same-owner
    cd "$source"
    git init -q
    git add .
    git -c user.name=check -c user.email=check@invalid commit -qm "The tree to install"

    # Every way compiles the same files as ./dev does. With the same tools, that happens once.
    export CMAKE_C_COMPILER_LAUNCHER=$here/ccache.sh CMAKE_CXX_COMPILER_LAUNCHER=$here/ccache.sh
    export TMPDIR=$HOME CC=cc CXX=c++
    unset CMAKE_GENERATOR GPUDSP_BLOCKS
    export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

    # As on many machines, the first Python on PATH has no GNU Radio, and the wrong pybind11.
    wrong_pybind11=pybind11-global==3.0.1
    [[ $(gnuradio-config-info --pybind) != 3.* ]] || wrong_pybind11=pybind11-global==2.13.6
    /usr/bin/python3 -m venv "$HOME/other"
    "$HOME/other/bin/pip" install $wrong_pybind11
    PATH=$HOME/other/bin:$PATH
}

check_mistakes() {
    expect_refusal "does not match GNU Radio's" \
        cmake -S . -B build-mistakes -Dpybind11_DIR="$HOME/other/share/cmake/pybind11"

    # The next run recovers, even with the wrong headers where the compiler looks first.
    cp -r "$HOME/other/include/pybind11" /usr/local/include
    cmake -S . -B build-mistakes
    make -C build-mistakes/python gnuradio/gpudsp/bindings/blocks.i
    grep -q /usr/include/pybind11/pybind11.h build-mistakes/python/CMakeFiles/*/gnuradio/gpudsp/bindings/blocks.cc.i
    rm -r /usr/local/include/pybind11

    # An environment that does not see GNU Radio gets no blocks, and its user is told so.
    local pip=$HOME/other/bin/pip said
    said=$(script -qec "$pip wheel --no-deps -w build-mistakes ." /dev/null </dev/null) || fail "$said"
    expect_words "and no blocks. For the blocks, make an environment" "$said"
    expect_refusal "--system-site-packages" env GPUDSP_BLOCKS=1 "$pip" install "git+file://$PWD"
    expect_refusal "GPUDSP_BLOCKS is 'yes'; set it to 1 or 0" env GPUDSP_BLOCKS=yes "$pip" install .
    expect_refusal "libfftw3-dev and libvolk-dev" env PKG_CONFIG_LIBDIR=/none "$pip" install .
}

check_cmake() {
    follow "With CMake" 1
    use /usr/local
    follow "With CMake" 2
    expect_gone "$CHANGES/usr"

    # A prefix of one's own works with just the two variables that the installation names.
    local own=$HOME/own settings
    cmake -S . -B build-install -DCMAKE_INSTALL_PREFIX="$own"
    cmake --build build-install
    mapfile -t settings < <(cmake --install build-install | sed -n 's/.*, add \(.*\) to \(.*\)/\2=\1/p')
    afresh $system_path "$own/bin/gpudsp" info
    afresh "$own/bin:$system_path" "${settings[@]}" python3 "$here/job.py" "$own"
    make -C build-install uninstall
    expect_gone "$own"
}

check_deb() {
    remove_python_packages
    follow "As a Debian package" 1
    [[ $(dpkg-query -W -f '${Depends}' gr-gpudsp) == *libgnuradio-runtime* ]] ||
        fail "The package does not depend on GNU Radio's library"
    use /usr
    follow "As a Debian package" 2
    expect_gone "$CHANGES/usr"
}

check_pip() {
    remove_python_packages
    follow "With pip" 1
    use "$VIRTUAL_ENV" "$VIRTUAL_ENV/bin:$system_path"
    follow "With pip" 2
    expect_gone "$VIRTUAL_ENV"
    [[ ! -e $VIRTUAL_ENV/bin/grcc ]] || fail "Uninstalling left grcc"
    deactivate
}

check_arrays() {
    CXX=false without_toolkit follow "Without GNU Radio" 1
    without_toolkit use_arrays cuda13
    pip uninstall --yes gr-gpudsp
    expect_gone "$VIRTUAL_ENV"
    deactivate
}

check_wheel() {
    follow "A wheel for other machines" 1
    /usr/bin/python3 -m venv "$HOME/wheel-env"
    . "$HOME/wheel-env/bin/activate"
    follow "A wheel for other machines" 2
    use_arrays portable numpy2 cuda12 # which must come before any Toolkit
    pip install "numpy<2"
    use_arrays portable numpy1
    pip uninstall --yes gr-gpudsp
    expect_gone "$VIRTUAL_ENV"
    deactivate
}

# Steps are quiet unless they fail.
exec 3>&1
trap 'status=$? last=$BASH_COMMAND; ((status == 0)) || { tail -n 100 "$log"; echo "$step failed at: $last"; } >&3' EXIT
steps=("$@")
(($#)) || steps=(mistakes arrays wheel cmake pip deb)
for step in prepare "${steps[@]/#/check_}"; do
    SECONDS=0
    "$step" >"$log" 2>&1
    echo "$step passed in $SECONDS s"
done

step="the count of the page's blocks"
(($#)) || [[ $(sort -u "$HOME/blocks-run" | wc -l) == $(grep -c '^```sh' "$page") ]] ||
    fail "docs/install.md has a block that is not run" 2>"$log"
