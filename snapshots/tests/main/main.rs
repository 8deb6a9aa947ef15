//! One test program, so that it links once.

mod differential;
mod generator;
mod rules;
mod stages;

/// Compares `text` with `snapshots/<folder>/<name>.snap`.
fn snapshot(folder: &str, name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(format!("../../{folder}"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}
