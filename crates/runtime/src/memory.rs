//! Large allocations, which all count against one budget.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use skep_types::{Error, Result, Settings};

/// The bytes that all running queries hold.
static IN_USE: AtomicUsize = AtomicUsize::new(0);

/// Four fifths of the machine's memory, or of its container's.
static DEFAULT_LIMIT: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: `sysconf` only reads the system's configuration.
    let machine = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES).saturating_mul(libc::sysconf(libc::_SC_PAGESIZE)) };
    let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    (machine as usize).min(container.unwrap_or(usize::MAX)) / 5 * 4
});

#[derive(Clone, Copy)]
pub struct Budget {
    limit: usize,
}

impl Budget {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self { limit: settings.number("skep.memory.limit")?.unwrap_or_else(|| *DEFAULT_LIMIT) })
    }

    /// Fails if what is held, with `more` bytes besides, is past the limit.
    pub fn check(self, more: usize) -> Result<()> {
        if IN_USE.load(Relaxed).saturating_add(more) <= self.limit {
            return Ok(());
        }
        Err(Error::execution(format!("the query needs more than {} bytes of memory", self.limit))
            .with_help("skep.memory.limit sets the limit"))
    }
}

/// Words that never move.
#[derive(Default)]
pub struct Block {
    words: Vec<u64>,
}

impl Block {
    pub fn zeroed(words: usize) -> Self {
        Self::counting(vec![0; words])
    }

    /// A block that shows no words yet. They are written through `start`, and read through `Run`s.
    pub fn unwritten(words: usize) -> Self {
        Self::counting(Vec::with_capacity(words))
    }

    /// # Safety
    /// `fill` writes every word from the address that it is given.
    pub unsafe fn filled_by(words: usize, fill: impl FnOnce(*mut u64)) -> Self {
        let mut block = Self::unwritten(words);
        fill(block.start());
        // SAFETY: the caller vouches that the words are written.
        unsafe { block.words.set_len(words) };
        block
    }

    fn counting(words: Vec<u64>) -> Self {
        IN_USE.fetch_add(words.capacity() * size_of::<u64>(), Relaxed);
        Self { words }
    }

    pub fn start(&mut self) -> *mut u64 {
        self.words.as_mut_ptr()
    }

    pub fn address(&self) -> usize {
        self.words.as_ptr() as usize
    }

    /// The words, for several threads to change at once.
    pub fn atomics(&mut self) -> &[AtomicU64] {
        // SAFETY: the two types have one size, the allocation is aligned for both, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.words.len()) }
    }
}

impl Deref for Block {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.words
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        IN_USE.fetch_sub(self.words.capacity() * size_of::<u64>(), Relaxed);
    }
}

/// Asks for a cache line ahead of its use. Any address will do.
///
/// It goes to the second-level cache: of a burst of requests for the first level, Zen 4 drops a third.
#[inline]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
