// The host defines REAL, VECTOR (one or more REALs), WORDS (one or more uints), WIDTH and READS.

#ifdef REAL
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define STEP a = mad(a, m, c); b = mad(b, m, c); d = mad(d, m, c); e = mad(e, m, c); \
             f = mad(f, m, c); g = mad(g, m, c); h = mad(h, m, c); i = mad(i, m, c);
#define STEPS STEP STEP STEP STEP STEP STEP STEP STEP

// Each round is 128 multiply-adds a lane, in eight chains that do not wait for each other. The host
// passes 1 for `one`, so each counts up exactly, and the compiler cannot know that.
kernel void multiply_add(global uint *out, uint rounds, uint one) {
    const VECTOR m = (REAL)one, c = (REAL)(2 * one - 1);
    VECTOR a = (REAL)(get_global_id(0) % 16);
    VECTOR b = a + c, d = b + c, e = d + c, f = e + c, g = f + c, h = g + c, i = h + c;
    for (uint round = 0; round < rounds; round++) {
        STEPS STEPS
    }
    union { VECTOR whole; REAL lanes[WIDTH]; } sum = { a + b + d + e + f + g + h + i };
    uint total = 0;
    for (int lane = 0; lane < WIDTH; lane++) total += (uint)sum.lanes[lane];
    out[get_global_id(0)] = total;
}

#else

// Every word differs, since some GPUs compress their memory.
kernel void fill(global uint *data) {
    data[get_global_id(0)] = (uint)get_global_id(0) * 2654435761u;
}

// Neighbouring work items read neighbouring words.
kernel void sum(global uint *out, global const WORDS *data) {
    size_t place = get_group_id(0) * get_local_size(0) * READS + get_local_id(0);
    union { WORDS whole; uint lanes[WIDTH]; } sum = { (WORDS)(0) };
#pragma unroll
    for (int read = 0; read < READS; read++) sum.whole += data[place + read * get_local_size(0)];
    uint total = 0;
    for (int lane = 0; lane < WIDTH; lane++) total += sum.lanes[lane];
    out[get_global_id(0)] = total;
}

#endif
