SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.acceptances (
    node text NOT NULL,
    accepted_at timestamp with time zone NOT NULL
);
CREATE TABLE public.actions (
    id bigint NOT NULL,
    node text NOT NULL,
    taken_us bigint NOT NULL,
    pid bigint NOT NULL,
    received_at timestamp with time zone NOT NULL,
    body jsonb NOT NULL
);
ALTER TABLE public.actions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.actions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.addresses (
    node text NOT NULL,
    address text NOT NULL
);
CREATE TABLE public.assessments (
    node text NOT NULL,
    revision bigint NOT NULL,
    has_findings boolean NOT NULL,
    body jsonb NOT NULL,
    brief text DEFAULT '{}'::text NOT NULL
);
CREATE TABLE public.documents (
    name text NOT NULL,
    version bigint NOT NULL,
    body jsonb NOT NULL
);
CREATE TABLE public.label_changes (
    id bigint NOT NULL,
    node text NOT NULL,
    body jsonb NOT NULL
);
ALTER TABLE public.label_changes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.label_changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.latest (
    node text NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    body text NOT NULL
)
WITH (fillfactor='40');
CREATE TABLE public.nodes (
    name text NOT NULL,
    sort_key bytea NOT NULL,
    revision bigint NOT NULL,
    retired boolean DEFAULT false NOT NULL,
    inventory jsonb,
    inventory_at timestamp with time zone,
    retired_by_admin boolean DEFAULT false NOT NULL,
    profile_asked boolean DEFAULT false NOT NULL,
    profiled_at timestamp with time zone,
    profile_basis text
);
CREATE TABLE public.profile_turns (
    turn bigint NOT NULL,
    node text NOT NULL,
    until timestamp with time zone NOT NULL
);
CREATE TABLE public.profiles (
    id bigint NOT NULL,
    node text NOT NULL,
    digest bytea NOT NULL,
    ordered_at timestamp with time zone NOT NULL,
    received_at timestamp with time zone NOT NULL,
    body jsonb NOT NULL
);
ALTER TABLE public.profiles ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.profiles_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.readings (
    id bigint NOT NULL,
    name text NOT NULL,
    taken_at timestamp with time zone NOT NULL,
    value double precision NOT NULL,
    unit text NOT NULL
);
ALTER TABLE public.readings ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.readings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.renames (
    id bigint NOT NULL,
    old_name text NOT NULL,
    new_name text NOT NULL
);
ALTER TABLE public.renames ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.renames_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.samples (
    node text NOT NULL,
    taken_us bigint NOT NULL,
    received_at timestamp with time zone NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.sensors (
    name text NOT NULL,
    taken_at timestamp with time zone NOT NULL,
    value double precision NOT NULL,
    unit text NOT NULL
);
CREATE TABLE public.tokens (
    id bigint NOT NULL,
    sha256 bytea NOT NULL,
    role text NOT NULL,
    name text NOT NULL,
    issued_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone
);
ALTER TABLE public.tokens ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tokens_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.usage (
    scope text NOT NULL,
    name text NOT NULL,
    step_s bigint NOT NULL,
    start_s bigint NOT NULL,
    core_s double precision NOT NULL,
    used_core_s double precision NOT NULL,
    operations double precision NOT NULL,
    used_operations double precision NOT NULL,
    gpu_s double precision NOT NULL,
    used_gpu_s double precision NOT NULL,
    memory_byte_s double precision NOT NULL,
    available_cpu_s double precision NOT NULL,
    allocated_cpu_s double precision NOT NULL,
    available_gpu_s double precision NOT NULL,
    allocated_gpu_s double precision NOT NULL,
    measured_joules double precision NOT NULL,
    estimated_joules double precision NOT NULL,
    rated_joules double precision NOT NULL,
    thermometer_s double precision NOT NULL,
    celsius_s double precision NOT NULL
)
WITH (fillfactor='85');
COPY public._sqlx_migrations (version, description, installed_on, success, checksum, execution_time) FROM stdin;
1	profiles	2026-12-25 21:25:01.854904+00	t	\\x9f584874c2909d6b1ad055146fed0fb90cba09fcad064db398932e9926d746eff67325049ac8fd3c77690136df6597c2	27122125
2	load	2026-12-25 21:25:01.882757+00	t	\\xf0e922e7722c9ea6f5400e9447659c5687b3ce7bf982ca70881fbf66c54de2c5395b955fac704a82e6716533f03195f9	9895278
3	readings	2026-12-25 21:25:01.893035+00	t	\\x43e548cc9eb40ed90579af926d050c1a601716cf45ffa16d25c11980b4837b3b3fa30460a9d2c38e21095ac09e948d69	5888592
\.
COPY public.acceptances (node, accepted_at) FROM stdin;
\.
COPY public.actions (id, node, taken_us, pid, received_at, body) FROM stdin;
1	demo-new1	1798233902000000	7	2026-12-25 21:25:02.59568+00	{"pid": 7, "node": "demo-new1", "time": "2026-12-25T21:25:02Z", "user": "user1", "outcome": "made up", "program": "solver", "enforced": false, "cpu_percent": 200.0}
\.
COPY public.addresses (node, address) FROM stdin;
\.
COPY public.assessments (node, revision, has_findings, body, brief) FROM stdin;
demo-mid1	1	f	{"name": "demo-mid1", "group": "group-2", "suite": "imported", "labels": {"group": "group-2", "health": "ok", "seq-read": "2", "cpu-flops": "2", "cpu-multi": "2", "rand-read": "2", "seq-write": "2", "cpu-single": "2", "rand-write": "2", "mem-latency": "3", "mem-bandwidth": "2", "seq-read-score": "540", "cpu-flops-score": "1500", "cpu-multi-score": "1200000", "rand-read-score": "93000", "seq-write-score": "500", "cpu-single-score": "42000", "rand-write-score": "71000", "mem-latency-score": "88", "mem-bandwidth-score": "170000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 541.0, "value": 541.0, "normal": 541.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 1480.0, "value": 1480.0, "normal": 1480.0}, "cpu_multi": {"unit": "operations/s", "twins": 1190000.0, "value": 1190000.0, "normal": 1190000.0}, "rand_read": {"unit": "IOPS", "twins": 93000.0, "value": 93000.0, "normal": 93000.0}, "seq_write": {"unit": "MB/s", "twins": 495.0, "value": 498.0, "normal": 498.0}, "cpu_single": {"unit": "operations/s", "twins": 42300.0, "value": 42300.0, "normal": 42300.0}, "rand_write": {"unit": "IOPS", "twins": 71000.0, "value": 71000.0, "normal": 71000.0}, "mem_latency": {"unit": "ns", "twins": 88.0, "value": 88.0, "normal": 88.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 172000.0, "value": 172000.0, "normal": 172000.0}}, "findings": [], "hardware": "made-up 32 cores with SSD", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"group-2","health":"ok","scores":{"cpu_single":42300.0,"cpu_multi":1190000.0,"cpu_flops":1480.0,"mem_bandwidth":172000.0,"mem_latency":88.0,"seq_read":541.0,"seq_write":498.0,"rand_read":93000.0,"rand_write":71000.0},"unconfirmed":false,"spoilt":false}
demo-mid2	1	f	{"name": "demo-mid2", "group": "group-2", "suite": "imported", "labels": {"group": "group-2", "health": "ok", "seq-read": "2", "cpu-flops": "2", "cpu-multi": "2", "rand-read": "2", "seq-write": "2", "cpu-single": "2", "rand-write": "2", "mem-latency": "3", "mem-bandwidth": "2", "seq-read-score": "540", "cpu-flops-score": "1500", "cpu-multi-score": "1200000", "rand-read-score": "93000", "seq-write-score": "500", "cpu-single-score": "42000", "rand-write-score": "71000", "mem-latency-score": "88", "mem-bandwidth-score": "170000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 541.0, "value": 538.0, "normal": 538.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 1480.0, "value": 1460.0, "normal": 1460.0}, "cpu_multi": {"unit": "operations/s", "twins": 1190000.0, "value": 1170000.0, "normal": 1170000.0}, "rand_read": {"unit": "IOPS", "twins": 93000.0, "value": 91500.0, "normal": 91500.0}, "seq_write": {"unit": "MB/s", "twins": 495.0, "value": 489.0, "normal": 489.0}, "cpu_single": {"unit": "operations/s", "twins": 42300.0, "value": 41900.0, "normal": 41900.0}, "rand_write": {"unit": "IOPS", "twins": 71000.0, "value": 69800.0, "normal": 69800.0}, "mem_latency": {"unit": "ns", "twins": 88.0, "value": 90.0, "normal": 90.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 172000.0, "value": 169000.0, "normal": 169000.0}}, "findings": [], "hardware": "made-up 32 cores with SSD", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"group-2","health":"ok","scores":{"cpu_single":41900.0,"cpu_multi":1170000.0,"cpu_flops":1460.0,"mem_bandwidth":169000.0,"mem_latency":90.0,"seq_read":538.0,"seq_write":489.0,"rand_read":91500.0,"rand_write":69800.0},"unconfirmed":false,"spoilt":false}
demo-mid3	1	f	{"name": "demo-mid3", "group": "group-2", "suite": "imported", "labels": {"group": "group-2", "health": "ok", "seq-read": "2", "cpu-flops": "2", "cpu-multi": "2", "rand-read": "2", "seq-write": "2", "cpu-single": "2", "rand-write": "2", "mem-latency": "3", "mem-bandwidth": "2", "seq-read-score": "540", "cpu-flops-score": "1500", "cpu-multi-score": "1200000", "rand-read-score": "93000", "seq-write-score": "500", "cpu-single-score": "42000", "rand-write-score": "71000", "mem-latency-score": "88", "mem-bandwidth-score": "170000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 541.0, "value": 546.0, "normal": 546.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 1480.0, "value": 1490.0, "normal": 1490.0}, "cpu_multi": {"unit": "operations/s", "twins": 1190000.0, "value": 1200000.0, "normal": 1200000.0}, "rand_read": {"unit": "IOPS", "twins": 93000.0, "value": 94100.0, "normal": 94100.0}, "seq_write": {"unit": "MB/s", "twins": 495.0, "value": 503.0, "normal": 503.0}, "cpu_single": {"unit": "operations/s", "twins": 42300.0, "value": 42600.0, "normal": 42600.0}, "rand_write": {"unit": "IOPS", "twins": 71000.0, "value": 72300.0, "normal": 72300.0}, "mem_latency": {"unit": "ns", "twins": 88.0, "value": 87.0, "normal": 87.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 172000.0, "value": 174000.0, "normal": 174000.0}}, "findings": [], "hardware": "made-up 32 cores with SSD", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"group-2","health":"ok","scores":{"cpu_single":42600.0,"cpu_multi":1200000.0,"cpu_flops":1490.0,"mem_bandwidth":174000.0,"mem_latency":87.0,"seq_read":546.0,"seq_write":503.0,"rand_read":94100.0,"rand_write":72300.0},"unconfirmed":false,"spoilt":false}
demo-mid4	1	t	{"name": "demo-mid4", "group": "group-2", "suite": "imported", "labels": {"group": "group-2", "health": "ok", "seq-read": "2", "cpu-flops": "2", "cpu-multi": "2", "rand-read": "2", "seq-write": "2", "cpu-single": "2", "rand-write": "2", "mem-latency": "3", "mem-bandwidth": "2", "seq-read-score": "540", "cpu-flops-score": "1500", "cpu-multi-score": "1200000", "rand-read-score": "93000", "seq-write-score": "500", "cpu-single-score": "42000", "rand-write-score": "71000", "mem-latency-score": "88", "mem-bandwidth-score": "170000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 541.0, "value": 540.0, "normal": 540.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 1480.0, "value": 1470.0, "normal": 1470.0}, "cpu_multi": {"unit": "operations/s", "twins": 1190000.0, "value": 1180000.0, "normal": 1180000.0}, "rand_read": {"unit": "IOPS", "twins": 93000.0, "value": 92400.0, "normal": 92400.0}, "seq_write": {"unit": "MB/s", "twins": 495.0, "value": 331.0, "normal": 331.0}, "cpu_single": {"unit": "operations/s", "twins": 42300.0, "value": 42100.0, "normal": 42100.0}, "rand_write": {"unit": "IOPS", "twins": 71000.0, "value": 70500.0, "normal": 70500.0}, "mem_latency": {"unit": "ns", "twins": 88.0, "value": 89.0, "normal": 89.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 172000.0, "value": 171000.0, "normal": 171000.0}}, "findings": [{"kind": "slower_than_twins", "node": "demo-mid4", "runs": 1, "value": 331.0, "metric": "seq_write", "evidence": "seq_write is 331 MB/s, 33% slower than 495 MB/s, the median of 5 twins (spread 8%), in 1 run", "expected": 495.0, "confirmed": false, "shortfall": 0.33131313131313134}], "hardware": "made-up 32 cores with SSD", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"group-2","health":"ok","scores":{"cpu_single":42100.0,"cpu_multi":1180000.0,"cpu_flops":1470.0,"mem_bandwidth":171000.0,"mem_latency":89.0,"seq_read":540.0,"seq_write":331.0,"rand_read":92400.0,"rand_write":70500.0},"unconfirmed":true,"spoilt":false}
demo-mid5	1	f	{"name": "demo-mid5", "group": "group-2", "suite": "imported", "labels": {"group": "group-2", "health": "ok", "seq-read": "2", "cpu-flops": "2", "cpu-multi": "2", "rand-read": "2", "seq-write": "2", "cpu-single": "2", "rand-write": "2", "mem-latency": "3", "mem-bandwidth": "2", "seq-read-score": "540", "cpu-flops-score": "1500", "cpu-multi-score": "1200000", "rand-read-score": "93000", "seq-write-score": "500", "cpu-single-score": "42000", "rand-write-score": "71000", "mem-latency-score": "88", "mem-bandwidth-score": "170000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 541.0, "value": 543.0, "normal": 543.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 1480.0, "value": 1480.0, "normal": 1480.0}, "cpu_multi": {"unit": "operations/s", "twins": 1190000.0, "value": 1190000.0, "normal": 1190000.0}, "rand_read": {"unit": "IOPS", "twins": 93000.0, "value": 93300.0, "normal": 93300.0}, "seq_write": {"unit": "MB/s", "twins": 495.0, "value": 495.0, "normal": 495.0}, "cpu_single": {"unit": "operations/s", "twins": 42300.0, "value": 42400.0, "normal": 42400.0}, "rand_write": {"unit": "IOPS", "twins": 71000.0, "value": 71600.0, "normal": 71600.0}, "mem_latency": {"unit": "ns", "twins": 88.0, "value": 88.0, "normal": 88.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 172000.0, "value": 173000.0, "normal": 173000.0}}, "findings": [], "hardware": "made-up 32 cores with SSD", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"group-2","health":"ok","scores":{"cpu_single":42400.0,"cpu_multi":1190000.0,"cpu_flops":1480.0,"mem_bandwidth":173000.0,"mem_latency":88.0,"seq_read":543.0,"seq_write":495.0,"rand_read":93300.0,"rand_write":71600.0},"unconfirmed":false,"spoilt":false}
demo-new3	1	f	{"name": "demo-new3", "group": "fast", "suite": "imported", "labels": {"group": "fast", "health": "ok", "seq-read": "3", "cpu-flops": "3", "cpu-multi": "3", "rand-read": "3", "seq-write": "3", "cpu-single": "3", "rand-write": "3", "mem-latency": "1", "mem-bandwidth": "3", "seq-read-score": "6800", "cpu-flops-score": "3000", "cpu-multi-score": "3400000", "rand-read-score": "610000", "seq-write-score": "4000", "cpu-single-score": "61000", "rand-write-score": "300000", "mem-latency-score": "100", "mem-bandwidth-score": "360000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 6810.0, "value": 6870.0, "normal": 6870.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 3050.0, "value": 3070.0, "normal": 3070.0}, "cpu_multi": {"unit": "operations/s", "twins": 3410000.0, "value": 3440000.0, "normal": 3440000.0}, "rand_read": {"unit": "IOPS", "twins": 612000.0, "value": 621000.0, "normal": 621000.0}, "seq_write": {"unit": "MB/s", "twins": 4020.0, "value": 4110.0, "normal": 4110.0}, "cpu_single": {"unit": "operations/s", "twins": 61200.0, "value": 61500.0, "normal": 61500.0}, "rand_write": {"unit": "IOPS", "twins": 301000.0, "value": 310000.0, "normal": 310000.0}, "mem_latency": {"unit": "ns", "twins": 104.0, "value": 103.0, "normal": 103.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 361000.0, "value": 366000.0, "normal": 366000.0}}, "findings": [], "hardware": "made-up 64 cores with NVMe", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"fast","health":"ok","scores":{"cpu_single":61500.0,"cpu_multi":3440000.0,"cpu_flops":3070.0,"mem_bandwidth":366000.0,"mem_latency":103.0,"seq_read":6870.0,"seq_write":4110.0,"rand_read":621000.0,"rand_write":310000.0},"unconfirmed":false,"spoilt":false}
demo-old2	1	f	{"name": "demo-old2", "group": "group-3", "suite": "imported", "labels": {"group": "group-3", "health": "ok", "seq-read": "1", "cpu-flops": "1", "cpu-multi": "1", "rand-read": "1", "seq-write": "1", "cpu-single": "1", "rand-write": "1", "mem-latency": "3", "mem-bandwidth": "1", "seq-read-score": "180", "cpu-flops-score": "410", "cpu-multi-score": "380000", "rand-read-score": "390", "seq-write-score": "170", "cpu-single-score": "27000", "rand-write-score": "420", "mem-latency-score": "79", "mem-bandwidth-score": "68000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 182.0, "value": 187.0, "normal": 187.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 410.0, "value": 415.0, "normal": 415.0}, "cpu_multi": {"unit": "operations/s", "twins": 377000.0, "value": 381000.0, "normal": 381000.0}, "rand_read": {"unit": "IOPS", "twins": 390.0, "value": 402.0, "normal": 402.0}, "seq_write": {"unit": "MB/s", "twins": 171.0, "value": 176.0, "normal": 176.0}, "cpu_single": {"unit": "operations/s", "twins": 26800.0, "value": 27100.0, "normal": 27100.0}, "rand_write": {"unit": "IOPS", "twins": 420.0, "value": 431.0, "normal": 431.0}, "mem_latency": {"unit": "ns", "twins": 79.0, "value": 78.0, "normal": 78.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 68000.0, "value": 69500.0, "normal": 69500.0}}, "findings": [], "hardware": "made-up 16 cores with a hard disk", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"group-3","health":"ok","scores":{"cpu_single":27100.0,"cpu_multi":381000.0,"cpu_flops":415.0,"mem_bandwidth":69500.0,"mem_latency":78.0,"seq_read":187.0,"seq_write":176.0,"rand_read":402.0,"rand_write":431.0},"unconfirmed":false,"spoilt":false}
demo-old4	2	f	{"name": "demo-old4", "group": null, "suite": "imported", "labels": {}, "scores": {"seq_read": {"unit": "MB/s", "twins": null, "value": 184.0, "normal": 184.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": null, "value": 412.0, "normal": 412.0}, "cpu_multi": {"unit": "operations/s", "twins": null, "value": 379000.0, "normal": 379000.0}, "rand_read": {"unit": "IOPS", "twins": null, "value": 395.0, "normal": 395.0}, "seq_write": {"unit": "MB/s", "twins": null, "value": 173.0, "normal": 173.0}, "cpu_single": {"unit": "operations/s", "twins": null, "value": 26900.0, "normal": 26900.0}, "rand_write": {"unit": "IOPS", "twins": null, "value": 424.0, "normal": 424.0}, "mem_latency": {"unit": "ns", "twins": null, "value": 80.0, "normal": 80.0}, "mem_bandwidth": {"unit": "MB/s", "twins": null, "value": 68400.0, "normal": 68400.0}}, "findings": [], "hardware": "made-up 16 cores with a hard disk", "standing": "retired", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":null,"health":null,"scores":{},"unconfirmed":false,"spoilt":false}
demo-new1	1	f	{"name": "demo-new1", "group": "fast", "suite": "imported", "labels": {"group": "fast", "health": "ok", "seq-read": "3", "cpu-flops": "3", "cpu-multi": "3", "rand-read": "3", "seq-write": "3", "cpu-single": "3", "rand-write": "3", "mem-latency": "1", "mem-bandwidth": "3", "seq-read-score": "6800", "cpu-flops-score": "3000", "cpu-multi-score": "3400000", "rand-read-score": "610000", "seq-write-score": "4000", "cpu-single-score": "61000", "rand-write-score": "300000", "mem-latency-score": "100", "mem-bandwidth-score": "360000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 6810.0, "value": 6810.0, "normal": 6810.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 3050.0, "value": 3050.0, "normal": 3050.0}, "cpu_multi": {"unit": "operations/s", "twins": 3410000.0, "value": 3410000.0, "normal": 3410000.0}, "rand_read": {"unit": "IOPS", "twins": 612000.0, "value": 612000.0, "normal": 612000.0}, "seq_write": {"unit": "MB/s", "twins": 4020.0, "value": 4020.0, "normal": 4020.0}, "cpu_single": {"unit": "operations/s", "twins": 61200.0, "value": 61200.0, "normal": 61200.0}, "rand_write": {"unit": "IOPS", "twins": 301000.0, "value": 301000.0, "normal": 301000.0}, "mem_latency": {"unit": "ns", "twins": 104.0, "value": 104.0, "normal": 104.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 361000.0, "value": 361000.0, "normal": 361000.0}}, "findings": [], "hardware": "made-up 64 cores with NVMe", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"fast","health":"ok","scores":{"cpu_single":61200.0,"cpu_multi":3410000.0,"cpu_flops":3050.0,"mem_bandwidth":361000.0,"mem_latency":104.0,"seq_read":6810.0,"seq_write":4020.0,"rand_read":612000.0,"rand_write":301000.0},"unconfirmed":false,"spoilt":false}
demo-new2	1	f	{"name": "demo-new2", "group": "fast", "suite": "imported", "labels": {"group": "fast", "health": "ok", "seq-read": "3", "cpu-flops": "3", "cpu-multi": "3", "rand-read": "3", "seq-write": "3", "cpu-single": "3", "rand-write": "3", "mem-latency": "1", "mem-bandwidth": "3", "seq-read-score": "6800", "cpu-flops-score": "3000", "cpu-multi-score": "3400000", "rand-read-score": "610000", "seq-write-score": "4000", "cpu-single-score": "61000", "rand-write-score": "300000", "mem-latency-score": "100", "mem-bandwidth-score": "360000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 6810.0, "value": 6750.0, "normal": 6750.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 3050.0, "value": 3020.0, "normal": 3020.0}, "cpu_multi": {"unit": "operations/s", "twins": 3410000.0, "value": 3380000.0, "normal": 3380000.0}, "rand_read": {"unit": "IOPS", "twins": 612000.0, "value": 598000.0, "normal": 598000.0}, "seq_write": {"unit": "MB/s", "twins": 4020.0, "value": 3960.0, "normal": 3960.0}, "cpu_single": {"unit": "operations/s", "twins": 61200.0, "value": 60700.0, "normal": 60700.0}, "rand_write": {"unit": "IOPS", "twins": 301000.0, "value": 296000.0, "normal": 296000.0}, "mem_latency": {"unit": "ns", "twins": 104.0, "value": 106.0, "normal": 106.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 361000.0, "value": 355000.0, "normal": 355000.0}}, "findings": [], "hardware": "made-up 64 cores with NVMe", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"fast","health":"ok","scores":{"cpu_single":60700.0,"cpu_multi":3380000.0,"cpu_flops":3020.0,"mem_bandwidth":355000.0,"mem_latency":106.0,"seq_read":6750.0,"seq_write":3960.0,"rand_read":598000.0,"rand_write":296000.0},"unconfirmed":false,"spoilt":false}
demo-old1	4	t	{"name": "demo-old1", "group": "group-3", "suite": "imported", "labels": {"group": "group-3", "health": "degraded", "seq-read": "1", "cpu-flops": "1", "cpu-multi": "1", "rand-read": "1", "seq-write": "1", "cpu-single": "1", "rand-write": "1", "mem-latency": "3", "mem-bandwidth": "1", "seq-read-score": "180", "cpu-flops-score": "410", "cpu-multi-score": "380000", "rand-read-score": "390", "seq-write-score": "170", "cpu-single-score": "27000", "rand-write-score": "420", "mem-latency-score": "79", "mem-bandwidth-score": "68000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 182.0, "value": 182.0, "normal": 182.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 410.0, "value": 410.0, "normal": 410.0}, "cpu_multi": {"unit": "operations/s", "twins": 377000.0, "value": 377000.0, "normal": 377000.0}, "rand_read": {"unit": "IOPS", "twins": 390.0, "value": 390.0, "normal": 390.0}, "seq_write": {"unit": "MB/s", "twins": 171.0, "value": 171.0, "normal": 171.0}, "cpu_single": {"unit": "operations/s", "twins": 26800.0, "value": 19003.0, "normal": 26800.0}, "rand_write": {"unit": "IOPS", "twins": 420.0, "value": 420.0, "normal": 420.0}, "mem_latency": {"unit": "ns", "twins": 79.0, "value": 79.0, "normal": 79.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 68000.0, "value": 68000.0, "normal": 68000.0}}, "findings": [{"kind": "slower_than_before", "node": "demo-old1", "runs": 3, "value": 19002.000000000015, "metric": "cpu_single", "evidence": "cpu_single is 19002 operations/s, 29% slower than 26800 operations/s, its own normal, in 3 runs", "expected": 26799.99999999998, "confirmed": true, "shortfall": 0.29097014925373044}, {"kind": "slower_than_twins", "node": "demo-old1", "runs": 3, "value": 19002.000000000015, "metric": "cpu_single", "evidence": "cpu_single is 19002 operations/s, 29% slower than 26800 operations/s, the median of 3 twins (spread 2%), in 3 runs", "expected": 26799.99999999998, "confirmed": true, "shortfall": 0.29097014925373044}], "hardware": "made-up 16 cores with a hard disk", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.383622Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"group-3","health":"degraded","scores":{"cpu_single":19003.0,"cpu_multi":377000.0,"cpu_flops":410.0,"mem_bandwidth":68000.0,"mem_latency":79.0,"seq_read":182.0,"seq_write":171.0,"rand_read":390.0,"rand_write":420.0},"unconfirmed":false,"spoilt":false}
demo-old3	1	f	{"name": "demo-old3", "group": "group-3", "suite": "imported", "labels": {"group": "group-3", "health": "ok", "seq-read": "1", "cpu-flops": "1", "cpu-multi": "1", "rand-read": "1", "seq-write": "1", "cpu-single": "1", "rand-write": "1", "mem-latency": "3", "mem-bandwidth": "1", "seq-read-score": "180", "cpu-flops-score": "410", "cpu-multi-score": "380000", "rand-read-score": "390", "seq-write-score": "170", "cpu-single-score": "27000", "rand-write-score": "420", "mem-latency-score": "79", "mem-bandwidth-score": "68000"}, "scores": {"seq_read": {"unit": "MB/s", "twins": 182.0, "value": 178.0, "normal": 178.0}, "cpu_flops": {"unit": "GFLOP/s", "twins": 410.0, "value": 406.0, "normal": 406.0}, "cpu_multi": {"unit": "operations/s", "twins": 377000.0, "value": 373000.0, "normal": 373000.0}, "rand_read": {"unit": "IOPS", "twins": 390.0, "value": 381.0, "normal": 381.0}, "seq_write": {"unit": "MB/s", "twins": 171.0, "value": 168.0, "normal": 168.0}, "cpu_single": {"unit": "operations/s", "twins": 26800.0, "value": 26500.0, "normal": 26500.0}, "rand_write": {"unit": "IOPS", "twins": 420.0, "value": 409.0, "normal": 409.0}, "mem_latency": {"unit": "ns", "twins": 79.0, "value": 81.0, "normal": 81.0}, "mem_bandwidth": {"unit": "MB/s", "twins": 68000.0, "value": 66900.0, "normal": 66900.0}}, "findings": [], "hardware": "made-up 16 cores with a hard disk", "standing": "grouped", "profiled_at": "2026-12-25T21:25:02.038439Z", "normal_since": "2026-12-25T21:25:02.038439Z"}	{"group":"group-3","health":"ok","scores":{"cpu_single":26500.0,"cpu_multi":373000.0,"cpu_flops":406.0,"mem_bandwidth":66900.0,"mem_latency":81.0,"seq_read":178.0,"seq_write":168.0,"rand_read":381.0,"rand_write":409.0},"unconfirmed":false,"spoilt":false}
\.
COPY public.documents (name, version, body) FROM stdin;
assessment	7	{"fit": {"sweep": [{"k": 2, "silhouette": 0.7601755312365017}, {"k": 3, "silhouette": 0.9814170893004813}, {"k": 4, "silhouette": 0.7642747014153549}, {"k": 5, "silhouette": 0.7205763794695135}], "silhouette": 0.9814170893004813}, "suite": "imported", "groups": [{"name": "fast", "nodes": ["demo-new1", "demo-new2", "demo-new3"], "tiers": {"seq_read": 3, "cpu_flops": 3, "cpu_multi": 3, "rand_read": 3, "seq_write": 3, "cpu_single": 3, "rand_write": 3, "mem_latency": 1, "mem_bandwidth": 3}, "centroid": {"seq_read": 6809.82378399, "cpu_flops": 3046.59729812, "cpu_multi": 3409912.02119, "rand_read": 610259.762161, "seq_write": 4029.52963044, "cpu_single": 61132.4417903, "rand_write": 302278.065021, "mem_latency": 104.325900748, "mem_bandwidth": 360638.604164}, "published": {"seq_read": 6810.0, "cpu_flops": 3050.0, "cpu_multi": 3410000.0, "rand_read": 612000.0, "seq_write": 4020.0, "cpu_single": 61200.0, "rand_write": 301000.0, "mem_latency": 104.0, "mem_bandwidth": 361000.0}}, {"name": "group-2", "nodes": ["demo-mid1", "demo-mid2", "demo-mid3", "demo-mid4", "demo-mid5"], "tiers": {"seq_read": 2, "cpu_flops": 2, "cpu_multi": 2, "rand_read": 2, "seq_write": 2, "cpu_single": 2, "rand_write": 2, "mem_latency": 3, "mem_bandwidth": 2}, "centroid": {"seq_read": 541.593139732, "cpu_flops": 1475.96472435, "cpu_multi": 1185956.08453, "rand_read": 92855.8898393, "seq_write": 457.623033804, "cpu_single": 42259.3087017, "rand_write": 71034.7475867, "mem_latency": 88.3941293645, "mem_bandwidth": 171791.361914}, "published": {"seq_read": 541.0, "cpu_flops": 1480.0, "cpu_multi": 1190000.0, "rand_read": 93000.0, "seq_write": 495.0, "cpu_single": 42300.0, "rand_write": 71000.0, "mem_latency": 88.0, "mem_bandwidth": 172000.0}}, {"name": "group-3", "nodes": ["demo-old1", "demo-old2", "demo-old3"], "tiers": {"seq_read": 1, "cpu_flops": 1, "cpu_multi": 1, "rand_read": 1, "seq_write": 1, "cpu_single": 1, "rand_write": 1, "mem_latency": 3, "mem_bandwidth": 1}, "centroid": {"seq_read": 182.29622091, "cpu_flops": 410.316828278, "cpu_multi": 376985.852696, "rand_read": 390.905587887, "seq_write": 171.635065454, "cpu_single": 26798.8805503, "rand_write": 419.903946288, "mem_latency": 79.323567441, "mem_bandwidth": 68125.0151222}, "published": {"seq_read": 182.997267739, "cpu_flops": 410.998783453, "cpu_multi": 377998.677246, "rand_read": 392.492038136, "seq_write": 171.997092999, "cpu_single": 26849.953445, "rand_write": 421.995260637, "mem_latency": 79.4984276574, "mem_bandwidth": 68199.7067442}}], "dormant": [], "waiting": [], "settings": {"k": null, "noise": {"cpu_single": 0.04}, "suite": null, "metrics": [], "quality": "silhouette", "weights": {"cpu_multi": 1.0}, "confirm_runs": 3}, "groups_named": 3, "thorough_disks": false}
slurm	1	{"seen": ["2026-12-25T21:25:02.633699481Z"], "snapshot": {"error": null, "nodes": [{"cpus": 8, "gpus": 2, "name": "demo-new1", "state": "mixed", "partitions": ["batch"], "cpus_allocated": 2, "gpus_allocated": 1, "cpus_unavailable": 0, "gpus_unavailable": 0}], "stale": false, "total": {"cpus": 8, "gpus": 2, "jobs": {"pending": 0, "running": 1}, "name": "total", "nodes": {"mixed": 1}, "cpus_allocated": 2, "gpus_allocated": 1, "cpu_utilisation": 0.25, "gpu_utilisation": 0.5, "cpus_unavailable": 0, "gpus_unavailable": 0}, "users": [{"jobs": {"running": 1}, "name": "user1", "cpus_allocated": 2, "gpus_allocated": 1}], "unions": [], "problems": [], "taken_at": "2026-12-25T21:25:02.633699481Z", "partitions": [{"cpus": 8, "gpus": 2, "jobs": {"pending": 0, "running": 1}, "name": "batch", "nodes": {"mixed": 1}, "cpus_allocated": 2, "gpus_allocated": 1, "cpu_utilisation": 0.25, "gpu_utilisation": 0.5, "cpus_unavailable": 0, "gpus_unavailable": 0}]}, "received_at": "2026-12-25T21:25:02.642867292Z"}
\.
COPY public.label_changes (id, node, body) FROM stdin;
1	demo-old1	{"to": "degraded", "from": "ok", "node": "demo-old1", "time": "2026-12-25T21:25:02.419743789Z", "label": "health", "reason": "cpu_single is 19002 operations/s, 29% slower than 26800 operations/s, its own normal, in 3 runs; cpu_single is 19002 operations/s, 29% slower than 26850 operations/s, the median of 4 twins (spread 1%), in 3 runs"}
2	demo-new1	{"to": "fast", "from": "group-1", "node": "demo-new1", "time": "2026-12-25T21:25:02.477829307Z", "label": "group", "reason": "an admin renamed the group"}
3	demo-new2	{"to": "fast", "from": "group-1", "node": "demo-new2", "time": "2026-12-25T21:25:02.477829307Z", "label": "group", "reason": "an admin renamed the group"}
4	demo-new3	{"to": "fast", "from": "group-1", "node": "demo-new3", "time": "2026-12-25T21:25:02.477829307Z", "label": "group", "reason": "an admin renamed the group"}
5	demo-old4	{"to": null, "from": "1", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "cpu-flops", "reason": "it was retired"}
6	demo-old4	{"to": null, "from": "410", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "cpu-flops-score", "reason": "it was retired"}
7	demo-old4	{"to": null, "from": "1", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "cpu-multi", "reason": "it was retired"}
8	demo-old4	{"to": null, "from": "380000", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "cpu-multi-score", "reason": "it was retired"}
9	demo-old4	{"to": null, "from": "1", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "cpu-single", "reason": "it was retired"}
10	demo-old4	{"to": null, "from": "27000", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "cpu-single-score", "reason": "it was retired"}
11	demo-old4	{"to": null, "from": "group-3", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "group", "reason": "it was retired"}
12	demo-old4	{"to": null, "from": "ok", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "health", "reason": "it was retired"}
13	demo-old4	{"to": null, "from": "1", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "mem-bandwidth", "reason": "it was retired"}
14	demo-old4	{"to": null, "from": "68000", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "mem-bandwidth-score", "reason": "it was retired"}
15	demo-old4	{"to": null, "from": "3", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "mem-latency", "reason": "it was retired"}
16	demo-old4	{"to": null, "from": "79", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "mem-latency-score", "reason": "it was retired"}
17	demo-old4	{"to": null, "from": "1", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "rand-read", "reason": "it was retired"}
18	demo-old4	{"to": null, "from": "390", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "rand-read-score", "reason": "it was retired"}
19	demo-old4	{"to": null, "from": "1", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "rand-write", "reason": "it was retired"}
20	demo-old4	{"to": null, "from": "420", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "rand-write-score", "reason": "it was retired"}
21	demo-old4	{"to": null, "from": "1", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "seq-read", "reason": "it was retired"}
22	demo-old4	{"to": null, "from": "180", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "seq-read-score", "reason": "it was retired"}
23	demo-old4	{"to": null, "from": "1", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "seq-write", "reason": "it was retired"}
24	demo-old4	{"to": null, "from": "170", "node": "demo-old4", "time": "2026-12-25T21:25:02.544402228Z", "label": "seq-write-score", "reason": "it was retired"}
\.
COPY public.latest (node, seen_at, body) FROM stdin;
demo-new1	2026-12-25 21:25:02.59568+00	{"seen_at":"2026-12-25T21:25:02.595680594Z","agent":{"interval_s":3600.0,"owners":["physics"],"profile_basis":null,"obstacle":null,"profiling":false},"sample":{"taken_at":"2026-12-25T21:25:02Z","seconds":5.0,"usable_cores":8.0,"cores_used":2.0,"load_average":null,"memory_total_bytes":8000000000,"memory_free_bytes":4000000000,"disk":null,"network":null,"logged_in":[],"users":[{"name":"user1","cpu_percent":200.0,"memory_bytes":0,"programs":["solver"]}],"power":{"measured_watts":100.0,"estimated_watts":null,"covers":"made up"}}}
\.
COPY public.nodes (name, sort_key, revision, retired, inventory, inventory_at, retired_by_admin, profile_asked, profiled_at, profile_basis) FROM stdin;
demo-mid1	\\x64656d6f2d6d69643001310064656d6f2d6d696431	1	f	\N	\N	f	f	\N	\N
demo-mid2	\\x64656d6f2d6d69643001320064656d6f2d6d696432	1	f	\N	\N	f	f	\N	\N
demo-mid3	\\x64656d6f2d6d69643001330064656d6f2d6d696433	1	f	\N	\N	f	f	\N	\N
demo-mid4	\\x64656d6f2d6d69643001340064656d6f2d6d696434	1	f	\N	\N	f	f	\N	\N
demo-mid5	\\x64656d6f2d6d69643001350064656d6f2d6d696435	1	f	\N	\N	f	f	\N	\N
demo-new1	\\x64656d6f2d6e65773001310064656d6f2d6e657731	1	f	\N	\N	f	f	\N	\N
demo-new2	\\x64656d6f2d6e65773001320064656d6f2d6e657732	1	f	\N	\N	f	f	\N	\N
demo-new3	\\x64656d6f2d6e65773001330064656d6f2d6e657733	1	f	\N	\N	f	f	\N	\N
demo-old2	\\x64656d6f2d6f6c643001320064656d6f2d6f6c6432	1	f	\N	\N	f	f	\N	\N
demo-old3	\\x64656d6f2d6f6c643001330064656d6f2d6f6c6433	1	f	\N	\N	f	f	\N	\N
demo-old1	\\x64656d6f2d6f6c643001310064656d6f2d6f6c6431	4	f	\N	\N	f	f	\N	\N
demo-old4	\\x64656d6f2d6f6c643001340064656d6f2d6f6c6434	2	t	\N	\N	t	f	\N	\N
\.
COPY public.profile_turns (turn, node, until) FROM stdin;
\.
COPY public.profiles (id, node, digest, ordered_at, received_at, body) FROM stdin;
1	demo-mid1	\\x6ee9f766c93d840603108e1126107bb852140fc21f9b2f409780d59351415dc8	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-mid1", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 541.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 1480.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 1190000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 93000.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 498.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 42300.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 71000.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 88.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 172000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 32 cores with SSD", "taken_at": null, "thorough": false, "inventory": null}
2	demo-mid2	\\x369e0bc6d536f70489b318694274caec914f8f44e0a17ac68de4866ed0ef57d9	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-mid2", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 538.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 1460.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 1170000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 91500.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 489.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 41900.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 69800.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 90.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 169000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 32 cores with SSD", "taken_at": null, "thorough": false, "inventory": null}
3	demo-mid3	\\x8251bdd15fce12bc50797c01707ffeab0e27581bc1284f8535fec3d72dc43376	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-mid3", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 546.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 1490.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 1200000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 94100.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 503.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 42600.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 72300.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 87.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 174000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 32 cores with SSD", "taken_at": null, "thorough": false, "inventory": null}
4	demo-mid4	\\x348465d83c8adebe9224b081491411275107583ed04f8f675311512adb81d6ce	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-mid4", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 540.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 1470.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 1180000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 92400.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 331.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 42100.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 70500.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 89.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 171000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 32 cores with SSD", "taken_at": null, "thorough": false, "inventory": null}
5	demo-mid5	\\xa9f89ae3b039354fdf9f6ffc2ba957604fcdcdbe0928e941abf89be0c4f3cee5	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-mid5", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 543.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 1480.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 1190000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 93300.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 495.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 42400.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 71600.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 88.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 173000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 32 cores with SSD", "taken_at": null, "thorough": false, "inventory": null}
6	demo-new1	\\x30b9d8c4955b16b0169fe5946ab28cadf55b5ce9bc1a8d584a5692fef8d849b6	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-new1", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 6810.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 3050.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 3410000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 612000.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 4020.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 61200.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 301000.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 104.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 361000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 64 cores with NVMe", "taken_at": null, "thorough": false, "inventory": null}
7	demo-new2	\\xe80415bd77e899c504aee2b66eed0f91bfac01a9eb38daafcc34dea57e7b50a1	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-new2", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 6750.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 3020.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 3380000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 598000.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 3960.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 60700.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 296000.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 106.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 355000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 64 cores with NVMe", "taken_at": null, "thorough": false, "inventory": null}
8	demo-new3	\\x4939050869922e5e77dd36c260d06a74a38eb268f53ad6afe13f000d71a3edac	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-new3", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 6870.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 3070.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 3440000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 621000.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 4110.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 61500.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 310000.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 103.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 366000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 64 cores with NVMe", "taken_at": null, "thorough": false, "inventory": null}
9	demo-old1	\\x148014f409c1dd3d8c73509c51e4d59eda18cdbbea5cef5a0e9bba997630926e	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-old1", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 182.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 410.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 377000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 390.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 171.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 26800.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 420.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 79.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 68000.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 16 cores with a hard disk", "taken_at": null, "thorough": false, "inventory": null}
10	demo-old2	\\xa85cd77f9246a819aafe42b76b812142d9e0f72d9b0feda709c6a2514f60ffb4	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-old2", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 187.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 415.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 381000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 402.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 176.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 27100.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 431.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 78.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 69500.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 16 cores with a hard disk", "taken_at": null, "thorough": false, "inventory": null}
11	demo-old3	\\xf333cd41f2cf094337260c06365eab75b774f8aa344a28fdc2ef0740230ca7d3	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-old3", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 178.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 406.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 373000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 381.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 168.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 26500.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 409.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 81.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 66900.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 16 cores with a hard disk", "taken_at": null, "thorough": false, "inventory": null}
12	demo-old4	\\x8f189a8a99a0857a59ce57da8ff37316e3daf234e89e7597b4d8261549241dc4	2026-12-25 21:25:02.038439+00	2026-12-25 21:25:02.038439+00	{"node": "demo-old4", "suite": "imported", "scores": {"seq_read": {"unit": "MB/s", "value": 184.0, "spread": null, "warnings": []}, "cpu_flops": {"unit": "GFLOP/s", "value": 412.0, "spread": null, "warnings": []}, "cpu_multi": {"unit": "operations/s", "value": 379000.0, "spread": null, "warnings": []}, "rand_read": {"unit": "IOPS", "value": 395.0, "spread": null, "warnings": []}, "seq_write": {"unit": "MB/s", "value": 173.0, "spread": null, "warnings": []}, "cpu_single": {"unit": "operations/s", "value": 26900.0, "spread": null, "warnings": []}, "rand_write": {"unit": "IOPS", "value": 424.0, "spread": null, "warnings": []}, "mem_latency": {"unit": "ns", "value": 80.0, "spread": null, "warnings": []}, "mem_bandwidth": {"unit": "MB/s", "value": 68400.0, "spread": null, "warnings": []}}, "skipped": {}, "hardware": "made-up 16 cores with a hard disk", "taken_at": null, "thorough": false, "inventory": null}
13	demo-old1	\\x8400f5536089c7b2143043aa1274448b2b17a617606858260244cfcd5516ad6c	2026-12-25 21:25:02.083828+00	2026-12-25 21:25:02.083828+00	{"node": "demo-old1", "suite": "imported", "scores": {"cpu_single": {"unit": "operations/s", "value": 19001.0, "spread": null, "warnings": []}}, "skipped": {}, "taken_at": null, "thorough": false, "inventory": null}
14	demo-old1	\\x8c5f4ca88d489f30b5fed10e4c52f229279ee3307d907d13de9c93dfe8877444	2026-12-25 21:25:02.315761+00	2026-12-25 21:25:02.315761+00	{"node": "demo-old1", "suite": "imported", "scores": {"cpu_single": {"unit": "operations/s", "value": 19002.0, "spread": null, "warnings": []}}, "skipped": {}, "taken_at": null, "thorough": false, "inventory": null}
15	demo-old1	\\xbd0130fa09a846595fa96db3c7485ea0161172135a25cec2adbc572266759f87	2026-12-25 21:25:02.383622+00	2026-12-25 21:25:02.383622+00	{"node": "demo-old1", "suite": "imported", "scores": {"cpu_single": {"unit": "operations/s", "value": 19003.0, "spread": null, "warnings": []}}, "skipped": {}, "taken_at": null, "thorough": false, "inventory": null}
\.
COPY public.readings (id, name, taken_at, value, unit) FROM stdin;
1	room	2026-12-25 21:25:02.656019+00	21.5	celsius
\.
COPY public.renames (id, old_name, new_name) FROM stdin;
\.
COPY public.samples (node, taken_us, received_at, body) FROM stdin;
demo-new1	1798233902000000	2026-12-25 21:25:02.59568+00	{"taken_at":"2026-12-25T21:25:02Z","seconds":5.0,"usable_cores":8.0,"cores_used":2.0,"load_average":null,"memory_total_bytes":8000000000,"memory_free_bytes":4000000000,"disk":null,"network":null,"logged_in":[],"users":[{"name":"user1","cpu_percent":200.0,"memory_bytes":0,"programs":["solver"]}],"power":{"measured_watts":100.0,"estimated_watts":null,"covers":"made up"}}
\.
COPY public.sensors (name, taken_at, value, unit) FROM stdin;
room	2026-12-25 21:25:02.656019+00	21.5	celsius
\.
COPY public.tokens (id, sha256, role, name, issued_at, revoked_at) FROM stdin;
1	\\x4062b6206a1561b7e2d443cb266f2632adadfe4b1799ed39b9e5c5d10a1fbcb2	reader	made-up	2026-12-25 21:25:02.673333+00	\N
\.
COPY public.usage (scope, name, step_s, start_s, core_s, used_core_s, operations, used_operations, gpu_s, used_gpu_s, memory_byte_s, available_cpu_s, allocated_cpu_s, available_gpu_s, allocated_gpu_s, measured_joules, estimated_joules, rated_joules, thermometer_s, celsius_s) FROM stdin;
cluster		300	1798233600	24	6	10230000	2557500	0	0	12000000000	0	0	0	0	300	0	300	0	0
group	fast	300	1798233600	24	6	10230000	2557500	0	0	12000000000	0	0	0	0	300	0	300	0	0
node	demo-new1	300	1798233600	24	6	10230000	2557500	0	0	12000000000	0	0	0	0	300	0	300	0	0
owner	physics	300	1798233600	24	0	0	0	0	0	0	0	0	0	0	0	0	0	0	0
owner	physics	300	1798233900	16	0	0	0	0	0	0	0	0	0	0	0	0	0	0	0
owner	physics	3600	1798232400	40	0	0	0	0	0	0	0	0	0	0	0	0	0	0	0
user	user1	300	1798233600	0	6	0	0	0	0	0	0	0	0	0	0	0	0	0	0
cluster		300	1798233900	16	4	6820000	1705000	0	0	8000000000	0	0	0	0	200	0	200	0	0
cluster		3600	1798232400	40	10	17050000	4262500	0	0	20000000000	0	0	0	0	500	0	500	0	0
group	fast	300	1798233900	16	4	6820000	1705000	0	0	8000000000	0	0	0	0	200	0	200	0	0
group	fast	3600	1798232400	40	10	17050000	4262500	0	0	20000000000	0	0	0	0	500	0	500	0	0
node	demo-new1	300	1798233900	16	4	6820000	1705000	0	0	8000000000	0	0	0	0	200	0	200	0	0
node	demo-new1	3600	1798232400	40	10	17050000	4262500	0	0	20000000000	0	0	0	0	500	0	500	0	0
partition	batch	300	1798233900	0	0	0	0	0	0	0	0	0	0	0	0	0	0	0	0
partition	batch	3600	1798232400	0	0	0	0	0	0	0	0	0	0	0	0	0	0	0	0
user	user1	300	1798233900	0	4	0	0	0	0	0	0	0	0	0	0	0	0	0	0
user	user1	3600	1798232400	0	10	0	0	0	0	0	0	0	0	0	0	0	0	0	0
\.
SELECT pg_catalog.setval('public.actions_id_seq', 1, true);
SELECT pg_catalog.setval('public.label_changes_id_seq', 24, true);
SELECT pg_catalog.setval('public.profiles_id_seq', 15, true);
SELECT pg_catalog.setval('public.readings_id_seq', 1, true);
SELECT pg_catalog.setval('public.renames_id_seq', 1, true);
SELECT pg_catalog.setval('public.tokens_id_seq', 1, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.actions
    ADD CONSTRAINT actions_node_taken_us_pid_key UNIQUE (node, taken_us, pid);
ALTER TABLE ONLY public.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.addresses
    ADD CONSTRAINT addresses_pkey PRIMARY KEY (node, address);
ALTER TABLE ONLY public.assessments
    ADD CONSTRAINT assessments_pkey PRIMARY KEY (node);
ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.label_changes
    ADD CONSTRAINT label_changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.latest
    ADD CONSTRAINT latest_pkey PRIMARY KEY (node);
ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_sort_key_key UNIQUE (sort_key);
ALTER TABLE ONLY public.profile_turns
    ADD CONSTRAINT profile_turns_pkey PRIMARY KEY (turn);
ALTER TABLE ONLY public.profiles
    ADD CONSTRAINT profiles_node_digest_key UNIQUE (node, digest);
ALTER TABLE ONLY public.profiles
    ADD CONSTRAINT profiles_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.readings
    ADD CONSTRAINT readings_name_taken_at_key UNIQUE (name, taken_at);
ALTER TABLE ONLY public.readings
    ADD CONSTRAINT readings_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.renames
    ADD CONSTRAINT renames_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.samples
    ADD CONSTRAINT samples_pkey PRIMARY KEY (node, taken_us);
ALTER TABLE ONLY public.sensors
    ADD CONSTRAINT sensors_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_sha256_key UNIQUE (sha256);
ALTER TABLE ONLY public.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (scope, step_s, name, start_s);
CREATE INDEX acceptances_by_node ON public.acceptances USING btree (node);
CREATE INDEX actions_by_age ON public.actions USING btree (received_at);
CREATE INDEX addresses_by_address ON public.addresses USING btree (address);
CREATE INDEX label_changes_by_node ON public.label_changes USING btree (node, id);
CREATE INDEX profiles_in_order ON public.profiles USING btree (node, ordered_at, id);
CREATE INDEX readings_by_age ON public.readings USING btree (taken_at);
CREATE INDEX samples_by_age ON public.samples USING btree (received_at);
CREATE INDEX usage_by_time ON public.usage USING btree (step_s, scope, start_s);
ALTER TABLE ONLY public.acceptances
    ADD CONSTRAINT acceptances_node_fkey FOREIGN KEY (node) REFERENCES public.nodes(name);
ALTER TABLE ONLY public.addresses
    ADD CONSTRAINT addresses_node_fkey FOREIGN KEY (node) REFERENCES public.nodes(name);
ALTER TABLE ONLY public.profiles
    ADD CONSTRAINT profiles_node_fkey FOREIGN KEY (node) REFERENCES public.nodes(name);
