//! What happens around a running statement: the progress bar, and Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use skep::Control;

/// The exit status after Ctrl-C.
pub const INTERRUPTED: u8 = 130;

const QUIET_TIME: Duration = Duration::from_millis(500);
const REDRAW_TIME: Duration = Duration::from_millis(100);

static IS_RUNNING: AtomicBool = AtomicBool::new(false);

/// Ctrl-C cancels the running statement. If there is none, or it has not stopped since the last, it ends the process.
///
/// At the prompt the terminal is raw, so the line editor gets the key and this does not.
pub fn handle_interrupts(control: Control) {
    // Without a handler Ctrl-C ends the process, which loses nothing: writes are atomic.
    let _ = ctrlc::set_handler(move || {
        if !IS_RUNNING.swap(false, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
        control.cancel();
    });
}

/// Lasts as long as a statement runs.
pub struct Activity {
    display: Option<(ProgressBar, Sender<()>, JoinHandle<()>)>,
}

impl Activity {
    pub fn start(control: Control, show_progress: bool) -> Self {
        IS_RUNNING.store(true, Ordering::Relaxed);
        let display = show_progress.then(|| {
            let (bar, (stop, stopped)) = (progress_bar(0), mpsc::channel());
            let shown = bar.clone();
            let painter = thread::spawn(move || {
                let mut wait = QUIET_TIME;
                while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) && !shown.is_finished() {
                    let (done, total) = control.progress();
                    shown.update(|state| {
                        state.set_len(total.max(1));
                        state.set_pos(done);
                    });
                    wait = REDRAW_TIME;
                }
            });
            (bar, stop, painter)
        });
        Self { display }
    }

    pub fn bar(&self) -> Option<ProgressBar> {
        self.display.as_ref().map(|(bar, ..)| bar.clone())
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        IS_RUNNING.store(false, Ordering::Relaxed);
        if let Some((bar, stop, painter)) = self.display.take() {
            drop(stop);
            let _ = painter.join();
            bar.finish_and_clear();
        }
    }
}

/// A bar on standard error, if that is a terminal, which vanishes when it is dropped.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {percent:>3}% {elapsed} {msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}
