//! The server's allocator. With a large fleet glibc's takes a third of the CPU time, and keeps what has been freed.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The allocator turns huge pages off for the whole process, to keep the heap small. The benchmarks map their own
/// buffers, and must get the same pages as on any other node.
pub(crate) fn allow_huge_pages() {
    nix::sys::prctl::set_thp_disable(false).ok();
}
