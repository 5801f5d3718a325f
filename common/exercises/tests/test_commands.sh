#!/usr/bin/env bash
# What `course start` and `course check` do with a learner's files, mistakes and options.
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset GRADUS_BUILD_DIR
real=$root/01-scalar-autograd/src/value.c own='my work/01-scalar-autograd/src/value.c'
export GRADUS_EXERCISE_SECONDS=60

stop() {
    echo "FAILED at line ${BASH_LINENO[-2]}: $1"
    cat out err
    exit 1
}

# course <status> <argument>...
course() {
    local status=0
    "${script:-$root/common/course}" "${@:2}" --no-install >out 2>err || status=$?
    ((status == $1)) || stop "course ${*:2} exited $status, not $1"
}

check() {
    course "$1" check 01 --dir 'my work' "${@:2}"
}

has() {
    grep -q -E -e "$1" out err || stop "the output lacks: $1"
}

# The real source, with this as the body of the first exercise.
answer_mul() {
    sed "s/return (outcome){x \* y, y, x};/$1/" "$real" >"$own"
}

json_is() {
    cat >read.cmake <<END
file(READ out text)
string(JSON value GET "\${text}" $1)
if(NOT value MATCHES "$2")
    message(FATAL_ERROR "$1 is \${value}")
endif()
END
    cmake -P read.cmake || stop "the JSON is not as expected"
}

check 1
has 'make it with: .* start 01 --dir'
course 2 start
course 2 check 01 --handout
course 0 start 1 --dir 'my work'
check 2 nothing
has 'it has: mul div'
check 1
[[ $(grep -c 'not started$' out) == 5 ]] || stop "not all are untouched"
! grep -q 'straight line' out || stop "a hint came unasked"
check 1 --hint
has 'straight line'

# Work is never overwritten, and a file that was deleted comes back.
cp "$real" "$own"
rm "${own%/*}/dot.c"
course 0 start 01 --dir 'my work'
has 'wrote 1 files'
cmp "$real" "$own"
check 0 --json
json_is passed 'ON'
json_is 'exercises 4 status' '^passed$'

# An older date, Windows line ends and a byte order mark change nothing.
answer_mul 'return (outcome){x * y, x, y};'
sed -i '1s/^/\xEF\xBB\xBF/; s/$/\r/' "$own"
touch -d 2001-01-01 "$own"
check 1
has 'input: x = 3, y = 5'
has 'expected 5, got 3'

for fault in 'return *(outcome *)(size_t)(x * 8 + 0 * y);' 'for (volatile double z = x; z != y;) {} return (outcome){0};'; do
    answer_mul "$fault"
    GRADUS_EXERCISE_SECONDS=3 check 1
    has '^mul +failed'
    has '^backward +passed'
    has 'my work/01-scalar-autograd/src/value.c:[0-9]+'
done
has 'ran out of time'

answer_mul 'void exit(int); int puts(const char *); puts("\\"\\\\\\xff\\1"); exit(x < y ? 0 : 1);'
check 1 --json
json_is 'exercises 0 message' 'called exit'
json_is 'exercises 1 status' '^passed$'

answer_mul 'return x times y;'
check 1
has 'does not compile'
has 'my work/01-scalar-autograd/src/value.c:[0-9]+.*error'

# A learner's own tests and build files count for nothing.
answer_mul 'return (outcome){x, y, y};'
mkdir "${own%/src/*}/exercises"
echo 'int main(void) { return 0; }' >"${own%/src/*}/exercises/check.c"
check 1 mul
has 'the result: expected 15, got 3'

course 0 start 01 --handout --dir .
course 1 start 01 --handout --dir .
for solution in 'x * y, y, x' '].grad += grad' 'exponent - 1' 'y, y, x/'; do
    grep -r -q -F "$solution" "$root/01-scalar-autograd" || stop "$solution is not in the chapter"
    ! grep -r -F "$solution" handout-01/01-* || stop "the handout has a solution"
done
[[ $(echo handout-01/0*) == handout-01/01-scalar-autograd ]] || stop "the handout has a later chapter"
grep -q 'typedef struct gr_tape_node' handout-01/01-*/README.md || stop "the handout lacks an excerpt"
script=handout-01/common/course
course 0 start 01
cp "$real" handout-01/work/01-scalar-autograd/src
course 0 check 01
echo "all passed"
