#!/bin/sh
name=${1:-world}
message="Hello, $name!"
echo "$message"
