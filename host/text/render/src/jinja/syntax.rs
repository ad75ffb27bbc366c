//! The settings of `jinja_env`, and the templates that have been parsed under them.

use std::sync::{Arc, LazyLock, OnceLock};

use minijinja::syntax::SyntaxConfig;
use parking_lot::Mutex;
use proxyhost_format::json;
use proxyhost_options as opt;
use proxyhost_types::{Error, Map, Result};

use super::cache::Cache;
use super::parse::parse;
use super::tree::Tree;

/// A tree takes many times the memory of its text.
const MAX_SOURCE: usize = 4 << 20;

const MARKS: [(&str, &str); 8] = [
    ("block_start_string", "{%"),
    ("block_end_string", "%}"),
    ("variable_start_string", "{{"),
    ("variable_end_string", "}}"),
    ("comment_start_string", "{#"),
    ("comment_end_string", "#}"),
    ("line_statement_prefix", ""),
    ("line_comment_prefix", ""),
];

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Syntax {
    /// In the order of `MARKS`.
    marks: Vec<String>,
    trim_blocks: bool,
    lstrip_blocks: bool,
    keep_trailing_newline: bool,
    pub newline: String,
}

impl Syntax {
    /// From the options, and then from the settings of the template's own header.
    pub fn new(opts: &Map, is_sls: bool, header: Map) -> Result<Self> {
        for key in header.keys() {
            if let Some(meant) = opt::missed_jinja_setting(&key.to_string()) {
                return Err(Error::invocation(format!(
                    "its #jinja2 line has '{key}'; did you mean '{meant}'?"
                )));
            }
        }
        let option = if is_sls { opt::JINJA_SLS_ENV } else { opt::JINJA_ENV };
        let mut given = option.get(opts);
        for (name, option) in
            [("trim_blocks", opt::JINJA_TRIM_BLOCKS), ("lstrip_blocks", opt::JINJA_LSTRIP_BLOCKS)]
        {
            if option.read(opts)? {
                given.insert(name, true);
            }
        }
        let settings: Map = given
            .into_iter()
            .chain(header)
            .map(|(key, value)| (key.to_string().to_lowercase(), value))
            .collect();
        let named = |error: Error| error.context(option);
        let text = |(name, default): (&str, &str)| {
            Ok(settings.read(name).map_err(named)?.unwrap_or_else(|| default.into()))
        };
        let flag = |name| settings.read(name).map(Option::unwrap_or_default).map_err(named);
        Ok(Self {
            marks: MARKS.into_iter().map(text).collect::<Result<_>>()?,
            trim_blocks: flag("trim_blocks")?,
            lstrip_blocks: flag("lstrip_blocks")?,
            keep_trailing_newline: flag("keep_trailing_newline")?,
            newline: match text(("newline_sequence", "\n"))? {
                newline if matches!(&newline[..], "\n" | "\r\n" | "\r") => newline,
                _ => return Err(named(Error::invocation(r"'newline_sequence' must be \n, \r\n or \r"))),
            },
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.marks.iter().map(String::len).sum()
    }

    pub fn config(&self) -> Result<SyntaxConfig, minijinja::Error> {
        let mark = |index: usize| self.marks[index].clone();
        SyntaxConfig::builder()
            .block_delimiters(mark(0), mark(1))
            .variable_delimiters(mark(2), mark(3))
            .comment_delimiters(mark(4), mark(5))
            .line_statement_prefix(mark(6))
            .line_comment_prefix(mark(7))
            .trim_blocks(self.trim_blocks)
            .lstrip_blocks(self.lstrip_blocks)
            .keep_trailing_newline(self.keep_trailing_newline)
            .build()
    }

    /// A tree is found by its whole text, so a changed file is never mistaken for the old one.
    pub fn compile(&self, text: &str) -> Result<Arc<Tree>, (usize, String)> {
        type Slot = Arc<OnceLock<Result<Arc<Tree>, (usize, String)>>>;
        static CACHE: LazyLock<Mutex<Cache<Slot>>> = LazyLock::new(Mutex::default);

        if text.len() > MAX_SOURCE {
            return Err((1, format!("the template is larger than {} MiB", MAX_SOURCE >> 20)));
        }
        let slot = CACHE.lock().entry(self, text);
        // The devices of a job parse a file once between them, and nobody else waits for that.
        slot.get_or_init(|| parse(text, self).map(Arc::new)).clone()
    }
}

/// Takes out a line `#jinja2: {JSON}`, if it comes first or follows a shebang.
pub fn split_header(text: &str) -> Option<(Map, String)> {
    let has_shebang = text.starts_with("#!") && !text.starts_with("#!/");
    let (before, rest) = text.split_at(if has_shebang { text.find('\n')? + 1 } else { 0 });
    let rest = rest.strip_prefix("#jinja2:")?;
    let (settings, after) = rest.split_once('\n').unwrap_or((rest, ""));
    Some((json::load(settings).ok()?.into_map()?, [before, after].concat()))
}
