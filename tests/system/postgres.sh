#!/bin/bash
# The API's tests again, on Postgres.
source tests/system/common.sh
start_postgres
cargo_test api
need_debian sqlite3
PROFILER_TEST_POSTGRES='' cargo_test api stored::
