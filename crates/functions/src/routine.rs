//! The calling convention between kernels and Rust functions.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use skep_types::{Arena, Datum, Error, Result};

/// One worker's side of a call: memory for results, which is reset between batches, and the first error.
#[derive(Default)]
pub struct Scratch {
    pub arena: Arena,
    error: Cell<Option<Error>>,
}

impl Scratch {
    /// Records a failure. Kernels go on with NULL, and the worker stops after the batch.
    #[cold]
    pub fn fail(&self, error: Error) {
        self.error.set(self.error.take().or(Some(error)));
    }

    pub fn check(&self) -> Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }
}

/// Out of line, like `panicked`, so that an entry point has few registers to save.
#[cold]
#[inline(never)]
fn failed(error: Error, scratch: &Scratch) -> Datum<'_> {
    scratch.fail(error);
    Datum::NULL
}

#[cold]
#[inline(never)]
fn panicked(_: Box<dyn Any + Send>, scratch: &Scratch) -> Datum<'_> {
    failed(Error::internal("a function panicked"), scratch)
}

/// What a kernel calls: the routine's state, the arguments and their count, and the worker's scratch.
pub type Entry = for<'a> unsafe extern "C" fn(*const (), *const Datum<'a>, usize, &'a Scratch) -> Datum<'a>;

/// A function made ready for one call site, with its constant arguments already digested.
pub struct Routine {
    entry: Entry,
    state: Box<dyn Any + Send + Sync>,
}

impl Routine {
    /// `body` is inlined into its own entry point, so a row costs one direct call. It sees NULL arguments.
    pub fn new<F>(body: F) -> Self
    where
        F: for<'a> Fn(&[Datum<'a>], &'a Arena) -> Result<Datum<'a>> + Send + Sync + 'static,
    {
        unsafe extern "C" fn entry<'a, F>(
            state: *const (),
            arguments: *const Datum<'a>,
            count: usize,
            scratch: &'a Scratch,
        ) -> Datum<'a>
        where
            F: for<'b> Fn(&[Datum<'b>], &'b Arena) -> Result<Datum<'b>>,
        {
            // SAFETY: callers pass this routine's own state, which is an `F`, and `count` live arguments.
            let (body, arguments) = unsafe { (&*state.cast::<F>(), std::slice::from_raw_parts(arguments, count)) };
            // A panic cannot unwind through generated code.
            match catch_unwind(AssertUnwindSafe(|| body(arguments, &scratch.arena))) {
                Ok(Ok(result)) => result,
                Ok(Err(error)) => failed(error, scratch),
                Err(panic) => panicked(panic, scratch),
            }
        }
        Self { entry: entry::<F>, state: Box::new(body) }
    }

    pub fn entry(&self) -> Entry {
        self.entry
    }

    pub fn state(&self) -> *const () {
        std::ptr::from_ref(&*self.state).cast()
    }

    pub fn call<'a>(&self, arguments: &[Datum<'a>], scratch: &'a Scratch) -> Datum<'a> {
        // SAFETY: the state is this routine's own, and the pointer and count come from one slice.
        unsafe { (self.entry)(self.state(), arguments.as_ptr(), arguments.len(), scratch) }
    }
}
