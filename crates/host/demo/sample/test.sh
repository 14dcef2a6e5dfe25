#!/bin/sh
check() {
    expected=$1
    shift
    actual=$(sh greet.sh "$@")
    [ "$actual" = "$expected" ] || { echo "FAILED: got '$actual', expected '$expected'"; exit 1; }
    echo "ok: $expected"
}

check "Hello, world!"
check "Hello, Ada!" Ada
