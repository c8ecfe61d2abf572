//! The server's allocator. With a large fleet glibc's takes a third of the CPU time, and keeps what has been freed.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By default freed pages go back to the kernel only in a later allocation, so a server that has gone quiet would
/// keep what its busiest moment took.
pub(crate) fn return_pages_at_once() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}

/// The allocator turns huge pages off for the whole process, to keep the heap small. The benchmarks map their own
/// buffers, and must get the same pages as on any other node.
pub(crate) fn allow_huge_pages() {
    nix::sys::prctl::set_thp_disable(false).ok();
}
