#!/bin/sh
# Install the last commit into empty environments outside the checkout, then index, run and evaluate in each.
#
#   scripts/check_install.sh [PYTHON...]      versions or paths, oldest first; by default 3.11 and 3.13. Needs uv.
#
# Each Python gets a built wheel and a git URL, with and without [mpich]. The first also gets the oldest version of
# every dependency that pyproject.toml allows. All must write the same run.
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
[ $# -gt 0 ] || set -- 3.11 3.13
unset PYTHONPATH VIRTUAL_ENV
export TESTBED_CACHE="$work/kernels"

cd "$work"
git clone --quiet "$checkout" clone
uv build --quiet --out-dir dist clone
wheel=$(echo "$work"/dist/*.whl)
cp clone/demo/test.sgml clone/topics/demo.txt clone/qrels/demo-test.txt .

# check PYTHON EXTRAS ORIGIN [OPTION OF uv pip install...]
# Every environment has the same path, because compiled kernels are kept by the path of their source.
check() {
    python=$1 extras=$2 origin=$3
    shift 3
    rm -rf env index run.txt
    uv venv --quiet --python "$python" env
    uv pip install --quiet --python env/bin/python "cm5-testbed$extras @ $origin" "$@"
    ranks=1
    [ -z "$extras" ] || ranks=2
    {
        env/bin/testbed --version >/dev/null &&
            env/bin/testbed index index test.sgml -n $ranks &&
            env/bin/testbed run index --topics demo.txt --fields desc,con --out run.txt -n $ranks &&
            map=$(env/bin/testbed eval demo-test.txt run.txt -m map)
    } 2>log || { cat log >&2 && exit 1; }
    [ -e first-run.txt ] || cp run.txt first-run.txt
    cmp run.txt first-run.txt
    echo "ok  $(env/bin/python -V)  ${origin%%:*}$extras  ranks $ranks  map ${map##*[!0-9.]}  ${1:-}"
}

for version; do
    for from in "file://$wheel" "git+file://$work/clone"; do
        check "$version" "" "$from"
        check "$version" "[mpich]" "$from"
    done
done
# With pyproject.toml named, its dependencies count as direct ones.
check "$1" "[mpich]" "file://$wheel" --resolution=lowest-direct --requirements clone/pyproject.toml --extra mpich
