//! Asks Linux for huge pages under large tables.
//!
//! The system's allocator maps each of them afresh, and the faults of its small pages cost more
//! than a pass over the table. That made ten times the tips cost up to twenty times the time.

use std::alloc::{GlobalAlloc, Layout, System};

/// Only advice: the contents stay as they are, and a refusal changes nothing.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    const PAGE: usize = 4096;
    if bytes >= 2 * HUGE_PAGE && !start.is_null() {
        // Covering the whole mapping keeps it in one piece, which `realloc` can then move.
        let before = start.addr() % PAGE;
        // SAFETY: the pages belong to this process, and this advice does not change what they hold.
        unsafe {
            libc::madvise(start.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE)
        };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages(_: *mut u8, _: usize) {}

struct Advised;

#[global_allocator]
static ALLOCATOR: Advised = Advised;

#[inline]
fn advised(start: *mut u8, bytes: usize) -> *mut u8 {
    prefer_huge_pages(start, bytes);
    start
}

// SAFETY: every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Advised {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        advised(unsafe { System.realloc(start, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        unsafe { System.dealloc(start, layout) }
    }
}
