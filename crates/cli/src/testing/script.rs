//! Reads a test script into steps, each with what it must give.

pub enum Action {
    Sql(String),
    /// `--$ command`.
    Shell(String),
}

pub struct Step {
    pub action: Action,
    pub line: usize,
    /// `--> row`.
    pub rows: Vec<String>,
    /// `--~ text`.
    pub contains: Vec<String>,
    /// `--! text`.
    pub error: Option<String>,
}

impl Step {
    fn new(action: Action, line: usize) -> Self {
        Self { action, line, rows: Vec::new(), contains: Vec::new(), error: None }
    }
}

/// The steps, or the line of an expectation that follows no step.
pub fn read(script: &str) -> Result<Vec<Step>, usize> {
    let mut steps: Vec<Step> = Vec::new();
    let mut pending: Option<(String, usize)> = None;
    for (line, number) in script.trim_start_matches('\u{feff}').lines().zip(1..) {
        let (mark, rest) = line.split_at_checked(3).unwrap_or_default();
        let rest = rest.strip_prefix([' ', '\t']).unwrap_or(rest).to_owned();
        let last = steps.last_mut().filter(|_| pending.is_none()).ok_or(number);
        match mark {
            "--$" => steps.push(Step::new(Action::Shell(rest), number)),
            "-->" => last?.rows.push(rest),
            "--~" => last?.contains.push(rest),
            "--!" => last?.error = Some(rest),
            _ if line.trim_start().starts_with("--") || line.trim().is_empty() => {
                pending.iter_mut().for_each(|(sql, _)| sql.push('\n'));
            }
            _ => pending.get_or_insert((String::new(), number)).0.extend([line, "\n"]),
        }
        if let Some((sql, start)) = pending.take_if(|(sql, _)| is_complete(sql, line)) {
            steps.push(Step::new(Action::Sql(sql), start));
        }
    }
    steps.extend(pending.map(|(sql, start)| Step::new(Action::Sql(sql), start)));
    Ok(steps)
}

/// A step ends with the line that has its semicolon, which a comment may follow.
fn is_complete(sql: &str, last_line: &str) -> bool {
    let ends_before_comment = || {
        let mut splitter = skep::syntax::Splitter::default();
        !splitter.push(sql).is_empty() && !splitter.is_pending()
    };
    last_line.contains(';') && (sql.trim_end().ends_with(';') || ends_before_comment())
}
