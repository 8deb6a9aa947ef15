//! DISTRIBUTE BY in a write: the keys that choose each row's file.

use skep_analyzer::Analyzed;
use skep_storage::Distribution;
use skep_syntax::ast;
use skep_types::Settings;

/// Adds the keys to the end of the result, if there are files to choose between.
pub(crate) fn distribute(written: &ast::Query, analyzed: &mut Analyzed, settings: &Settings) -> Distribution {
    let Analyzed { query, distribution: keys, .. } = analyzed;
    let files = settings.number::<i64>("mapreduce.job.reduces").ok().flatten().unwrap_or(1);
    if files <= 1 || keys.is_empty() {
        return if written.order_by.is_empty() { Distribution::Any } else { Distribution::Together };
    }
    query.output.extend(&*keys);
    Distribution::By(keys.iter().map(|key| query.columns[*key].data_type.clone()).collect())
}
